"""An SSH server on loopback that lets anyone run git-upload-pack. It prints its port."""

import asyncio
import shlex
import subprocess

import asyncssh


class NoAuthServer(asyncssh.SSHServer):
    def begin_auth(self, username):
        return False


async def upload_pack(session):
    git = await asyncio.create_subprocess_exec(
        "git", "upload-pack", shlex.split(session.command)[1],
        stdin=subprocess.PIPE, stdout=subprocess.PIPE)

    async def feed():
        while data := await session.stdin.read(65536):
            git.stdin.write(data)
        git.stdin.close()

    feeding = asyncio.create_task(feed())
    while data := await git.stdout.read(65536):
        session.stdout.write(data)
    session.exit(await git.wait())
    feeding.cancel()


async def main():
    server = await asyncssh.listen(
        "127.0.0.1", 0, server_factory=NoAuthServer, process_factory=upload_pack, encoding=None,
        server_host_keys=[asyncssh.generate_private_key("ssh-ed25519")], gss_host=None)
    print(server.sockets[0].getsockname()[1], flush=True)
    await server.wait_closed()


asyncio.run(main())
