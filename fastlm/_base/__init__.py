"""What every layer needs: errors, settings, files, memory, threads and progress."""
