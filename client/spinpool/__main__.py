from spinpool.cli import main

main()
