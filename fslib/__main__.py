from fslib.workbook.cli import main

main()
