from scopeline._cli import main

main()
