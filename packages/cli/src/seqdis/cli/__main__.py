from seqdis.cli.app import main

main()
