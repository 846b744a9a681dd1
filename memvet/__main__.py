from memvet.cli.main import main

main()
