from peaklens.cli import main

raise SystemExit(main())
