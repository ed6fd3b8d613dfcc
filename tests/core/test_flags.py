import pytest

from seqdis.core import InputError, train
from seqdis.core.flags import naming_flags


@pytest.mark.parametrize(
    ("written", "shown"),
    [
        ("Lower --policies, or bring more.", "Lower `policies`, or bring more."),
        ("--policies 3 cannot be met.", "policies=3 cannot be met."),
        ("--steps must be at least 1.", "`steps` must be at least 1."),
        (
            "Choose one of --resume and --overwrite.",
            "Choose one of resume=True and overwrite=True.",
        ),
        ("so --no-generator does not apply.", "so generator=False does not apply."),
        ("such as --merge 1,4.", 'such as merge="1,4".'),
        ("--ignore direction is for video.", 'ignore="direction" is for video.'),
        ("Use --device cpu.", 'Use device="cpu".'),
        ("Give --fps.", 'Give settings={"data.fps": ...}.'),
        ("Name it: --split-by mouse", 'Name it: settings={"data.split_by": "mouse"}'),
        ("add --channels '+left foot'.", 'add settings={"data.channels": "+left foot"}.'),
        ("Try --set train.learning_rate=0.001.", 'Try settings={"train.learning_rate": 0.001}.'),
    ],
)
def test_python_is_told_of_arguments_and_a_command_of_flags(written, shown):
    assert str(InputError(written)) == shown
    assert str(InputError(f"a.csv: {InputError(written)}")) == f"a.csv: {shown}"
    with naming_flags():
        assert str(InputError(written)) == written


@pytest.mark.parametrize(
    "text",
    [
        "Continue it with: seqdis train --out 'my run' --resume",
        "There is no column '--time' in a--b/--out.csv.",
        "Lower --nproc-per-node to the number of GPUs.",
    ],
)
def test_whole_commands_and_the_users_text_stay(text):
    assert str(InputError(text)) == text


def test_one_refusal_has_both_wordings(command):
    with pytest.raises(InputError, match="resume=True needs `out`"):
        train(resume=True)
    assert "--resume needs --out" in command("train", "--resume").err
