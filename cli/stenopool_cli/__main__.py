from stenopool_cli.main import main

main()
