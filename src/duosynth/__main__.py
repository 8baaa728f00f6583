from duosynth.cli.main import main

main()
