from spinpool.cli.main import main

main()
