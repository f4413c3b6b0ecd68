from simevals.cli import app

app(prog_name="simevals")
