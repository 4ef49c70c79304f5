from kaug.cli import main

main()
