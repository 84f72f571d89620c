"""A Dovecot of the tests' own, on loopback, with a certificate from an authority that is made for it."""

import contextlib
import grp
import os
import pwd
import shutil
import socket
import subprocess
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

import trustme

PROGRAM = shutil.which("dovecot", path=f"{os.environ['PATH']}:/usr/sbin")
PASSWORD = 'pä55 "w\\ord'
ASCII_PASSWORD = "hunter1"

CONFIG = """
base_dir = {folder}/run
state_dir = {folder}/run
log_path = {folder}/log
protocols = imap
listen = 127.0.0.1
ssl = required
ssl_cert = <{folder}/server.pem
ssl_key = <{folder}/server.pem
auth_mechanisms = plain xoauth2 oauthbearer
auth_failure_delay = 0
default_internal_user = {user}
default_internal_group = {group}
default_login_user = {user}
first_valid_uid = 1
mail_location = maildir:~
mail_fsync = never
mailbox_idle_check_interval = 1s
imap_capability = {capabilities}
passdb {{
  driver = passwd-file
  args = username_format=anyone {folder}/passwords
}}
passdb {{
  driver = static
  args = password={ascii_password}
}}
userdb {{
  driver = static
  args = uid={user} gid={group} home={folder}/mail/%n
}}
namespace inbox {{
  inbox = yes
  separator = /
  mailbox Outgoing {{
    special_use = \\Sent
  }}
  mailbox Rubbish {{
    special_use = \\Junk
  }}
}}
namespace team {{
  type = public
  separator = /
  prefix = Team/
  location = maildir:~/team
}}
service imap-login {{
  chroot =
  inet_listener imap {{
    port = 0
  }}
  inet_listener imaps {{
    port = {port}
  }}
}}
service anvil {{
  chroot =
  unix_listener anvil-auth-penalty {{
    mode = 0
  }}
}}
"""


class Dovecot(NamedTuple):
    folder: Path
    port: int
    owner: pwd.struct_passwd

    @property
    def authority(self):
        return self.folder / "authority.pem"

    def maildir(self, user):
        return self.folder / "mail" / user

    def url(self, user):
        return f"imaps://{user}@127.0.0.1:{self.port}"

    def hand_over(self, path):
        os.chown(path, self.owner.pw_uid, self.owner.pw_gid)

    def kick(self, user):
        command = ["doveadm", "-c", self.folder / "dovecot.conf", "kick", user]
        subprocess.run(command, check=True, capture_output=True)


@contextlib.contextmanager
def running(capabilities=""):
    """It offers all that it can do, unless `capabilities` are given."""
    owner = pwd.getpwnam("nobody") if os.geteuid() == 0 else pwd.getpwuid(os.geteuid())  # it will not run as root
    with tempfile.TemporaryDirectory(prefix="dovecot-") as name:
        with socket.create_server(("127.0.0.1", 0)) as free:
            server = Dovecot(Path(name), free.getsockname()[1], owner)
        folder, authority = server.folder, trustme.CA()
        folder.chmod(0o755)
        (folder / "mail").mkdir()
        authority.cert_pem.write_to_path(server.authority)
        authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(folder / "server.pem")
        (folder / "passwords").write_text(f"anyone:{{PLAIN}}{PASSWORD}\n", "utf-8")
        names = {"user": owner.pw_name, "group": grp.getgrgid(owner.pw_gid).gr_name}
        config = CONFIG.format(
            folder=folder, port=server.port, capabilities=capabilities, ascii_password=ASCII_PASSWORD, **names
        )
        (folder / "dovecot.conf").write_text(config)
        with subprocess.Popen([PROGRAM, "-F", "-c", folder / "dovecot.conf"]) as process:
            try:
                while not _listens(server.port):
                    assert process.poll() is None, "Dovecot did not start"
                    time.sleep(0.02)
                yield server
            finally:
                process.terminate()


def _listens(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0
