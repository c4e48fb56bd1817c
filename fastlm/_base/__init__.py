"""What every layer needs: errors, settings, arrays, memory, threads and progress."""
