"""``python -m face_landmarks_ros`` is the ``face-landmarks`` command."""

import sys

from face_landmarks_ros.cli.main import main

sys.exit(main())
