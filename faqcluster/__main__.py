from faqcluster.cli import main

main()
