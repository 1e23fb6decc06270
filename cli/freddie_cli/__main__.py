from freddie_cli.main import main

main()
