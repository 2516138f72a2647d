from rulekit.cli.main import main

main()
