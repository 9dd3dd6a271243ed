"""The `callbox` command. Each command imports what it needs when it runs, so that `--help` is instant."""

import atexit
import gc

import typer

from callbox.cli import admin, backup, detect, embed, exchange, models, serve, upload, worker
from callbox.cli.simulation import commands

# Imports allocate many objects and no garbage, and Python would scan them all again at exit.
gc.set_threshold(50_000)
atexit.register(gc.freeze)

app = typer.Typer(
    help="Label months of field recordings with the least listening.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
app.command("serve")(serve.serve_app)
app.command("demo")(serve.serve_demo)
app.command("worker")(worker.run_worker)
app.command("upload")(upload.upload_recordings)
app.command("import")(exchange.import_tables)
app.command("export")(exchange.export_project)
app.command("embed")(embed.embed_recordings)
app.command("detect")(detect.detect_labels)
app.command("simulate")(commands.simulate_labelling)
app.command("study")(commands.run_speedup_study)

admin_app = typer.Typer(help="Manage accounts and the database, on the server itself.", no_args_is_help=True)
admin_app.command("add-user")(admin.add_user)
admin_app.command("reset-password")(admin.reset_password)
admin_app.command("token")(admin.create_token)
admin_app.command("migrate")(admin.migrate_schema)
admin_app.command("backup")(backup.create_backup)
admin_app.command("restore")(backup.restore_installation)
app.add_typer(admin_app, name="admin")

models_app = typer.Typer(help="Manage the downloaded models.", no_args_is_help=True)
models_app.command("install")(models.install_model)
app.add_typer(models_app, name="models")
