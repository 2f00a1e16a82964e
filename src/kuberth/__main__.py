from kuberth.cli.main import run

run()
