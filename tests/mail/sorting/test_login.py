"""Certificates are verified, and the secret goes nowhere but to the server."""

import base64
import logging
import os
import pty
import shlex
import subprocess
import sys

import pytest
from imapclient import IMAPClient

from tests.mail.sorting.dovecot import ASCII_PASSWORD, PASSWORD

on_a_server = pytest.mark.parametrize("account", ["imap"], indirect=True)


@on_a_server
def test_a_certificate_must_be_trusted_and_name_the_host(account, textnb_command, monkeypatch):
    status, _, err = textnb_command(*(part.replace("127.0.0.1", "localhost") for part in account.command))
    assert status == 1 and "Hostname mismatch" in err
    monkeypatch.delenv("SSL_CERT_FILE")
    status, _, err = textnb_command(*account.command, "--watch")
    assert status == 1 and "is not trusted" in err


@on_a_server
@pytest.mark.parametrize(("options", "method"), [((), "PLAIN"), (("--oauth2",), "XOAUTH2")])
def test_a_command_gives_the_secret_and_no_log_has_it(account, textnb_command, monkeypatch, caplog, options, method):
    monkeypatch.setenv("TEXTNB_PASSWORD", "outranked")
    caplog.set_level(logging.DEBUG)
    command = f"printf '%s\\nsecond line' {shlex.quote(PASSWORD)}"
    assert textnb_command(*account.command, "--password-command", command, *options).status == 0
    assert f"user=<{account.user}>, method={method}" in (account.server.folder / "log").read_text()
    sent = base64.b64encode(f"\0{account.user}\0{PASSWORD}".encode()).decode()
    assert "LIST" in caplog.text and '55 "w' not in caplog.text and sent not in caplog.text


@on_a_server
@pytest.mark.parametrize("options", [(), ("--oauth2",)])
def test_a_server_that_offers_neither_plain_nor_xoauth2(account, textnb_command, monkeypatch, options):
    monkeypatch.setenv("TEXTNB_PASSWORD", ASCII_PASSWORD)
    monkeypatch.setattr(IMAPClient, "has_capability", lambda client, name: not name.startswith("AUTH="))
    assert textnb_command(*account.command, *options).status == 0


@on_a_server
def test_a_wrong_password_is_neither_shown_nor_tried_again(account, textnb_command, monkeypatch):
    monkeypatch.setenv("TEXTNB_PASSWORD", "hunter2")
    status, _, err = textnb_command(*account.command, "--watch")
    assert status == 1 and "refused the login" in err and "hunter2" not in err
    assert "failed with status 3" in textnb_command(*account.command, "--password-command", "exit 3").err
    monkeypatch.delenv("TEXTNB_PASSWORD")
    assert "no terminal" in textnb_command(*account.command).err


@on_a_server
def test_the_prompt(account, monkeypatch):
    monkeypatch.delenv("TEXTNB_PASSWORD")
    ours, theirs = pty.openpty()
    command = [sys.executable, "-m", "textnb", *account.command]
    with subprocess.Popen(command, stdin=theirs, stdout=theirs, stderr=theirs, start_new_session=True) as process:
        os.close(theirs)
        assert os.read(ours, 100) == b"Password: "
        os.write(ours, f"{PASSWORD}\n".encode())
        assert process.wait() == 0 and b"55" not in os.read(ours, 10_000)
    os.close(ours)


@pytest.mark.parametrize(
    ("address", "advice"),
    [
        ("imaps://ann:hunter2@127.0.0.1", "has a password in it"),
        ("imaps://ann:hunter2/x@127.0.0.1", "malformed"),
        ("imap://ann:hunter2@127.0.0.1", "only IMAP over TLS"),
        ("imaps://127.0.0.1", "needs a user"),
        ("imaps://ann@127.0.0.1/INBOX", "no folder"),
    ],
)
def test_a_bad_address(address, advice, textnb_command, tmp_path):
    status, _, err = textnb_command("mail", "sort", address, "--store", tmp_path)
    assert status == 1 and advice in err and "hunter2" not in err
