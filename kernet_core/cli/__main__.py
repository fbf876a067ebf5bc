from kernet_core.cli import main

main()
