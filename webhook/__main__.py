"""`python -m webhook` is the `startgate` command."""

from webhook.cli import main

raise SystemExit(main())
