from reflect_build.cli import main

main()
