from daastar.cli import main

raise SystemExit(main())
