"""What every scheduler in kuberth shares."""
