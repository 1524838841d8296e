from threadkeep.apps.cli import main

main()
