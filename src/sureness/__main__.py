from sureness.cli.app import main

raise SystemExit(main())
