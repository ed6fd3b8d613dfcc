from types import SimpleNamespace

import pytest

from seqdis.core import Component, InputError, Registry, hookimpl
from seqdis.core.registry import plugins


def plugin_of(name):
    @hookimpl
    def seqdis_register(register):
        register(Component(kind="metric", name=name, target="math:sqrt"))

    return type("Plugin", (), {"seqdis_register": staticmethod(seqdis_register)})


def test_a_plugin_registers_components_that_load_at_first_use():
    own = Registry()
    own.add_plugin(plugin_of("root"), "first")
    own.add_plugin(plugin_of("other"), "second")
    assert [own.owner(part) for part in own.of_kind("metric")] == ["first", "second"]
    assert own.get("metric", "root").load()(9) == 3


def test_two_components_of_one_name_name_both_owners():
    own = Registry()
    own.add_plugin(plugin_of("root"), "first")
    with pytest.raises(InputError, match="both first and second"):
        own.add_plugin(plugin_of("root"), "second")


def test_a_plugin_that_fails_to_import_is_named_and_skipped(monkeypatch):
    entries = [
        SimpleNamespace(name="broken", load=lambda: 1 / 0),
        SimpleNamespace(name="sound", load=lambda: plugin_of("root")),
    ]
    monkeypatch.setattr(plugins, "entry_points", lambda group: entries)
    with pytest.warns(UserWarning, match="'broken' was skipped"):
        assert Registry.installed().find("metric", "root")


def test_what_is_not_installed_names_its_package(installed):
    with pytest.raises(InputError, match="seqdis-data, which is not installed"):
        Registry().get("dataset", "moving-digits")
    with pytest.raises(InputError, match="Did you mean 'moving-digits'"):
        installed.get("dataset", "moving-digit")
