from robust_svm_cli.cli.app import main

main()
