"""Makes random file operations in the current directory. Usage: SEED STEPS

The same seed on the same files makes the same operations. One that the kernel would refuse
anywhere is passed over; any other failure, such as EXDEV from a rename, ends the program.
"""

import errno
import os
import random
import shutil
import sys

NAMES = ["a", "b", "c", "lib", "out", "x.o", "y.o", "keep.o", "a b", "-n", "é", "\udcfe", "n\nl",
         "[a]", "a.b", "a-b", "#c", "!d"]
RULES = ["*.o", "!keep.o", "out/", "/a", "b", "!b", "lib/**", "!lib/a", "**/c", "a?b", "[ab]",
         "\\[a]", "\\#c", "\\!d", "a/b", "*/", "!*/", "# note", "c  "]
REFUSED_ANYWHERE = {errno.EEXIST, errno.EINVAL, errno.EISDIR, errno.ENOTDIR, errno.ENOTEMPTY}


class Operations:
    def __init__(self, seed):
        self.random = random.Random(seed)

    def survey(self):
        self.directories, self.files, self.links = [], [], []
        self.visit(".")

    def visit(self, directory):
        for entry in sorted(os.scandir(directory), key=lambda entry: entry.name):
            if entry.is_symlink():
                self.links.append(entry.path)
            elif entry.is_file():
                self.files.append(entry.path)
            elif entry.name != ".git":
                self.directories.append(entry.path)
                self.visit(entry.path)

    def any_directory(self):
        return self.random.choice([".", *self.directories])

    def any_entry(self):
        return self.random.choice(self.directories + self.files + self.links)

    def any_name(self):
        return os.path.join(self.any_directory(), self.random.choice(NAMES))

    def make(self, path):
        kind = self.random.choice(["file", "file", "directory", "directory", "link"])
        if kind == "link":
            os.symlink(self.random.choice([*NAMES, "../a", "/nowhere"]), path)
            return
        if kind == "directory":
            os.mkdir(path)
            path = os.path.join(path, self.random.choice(NAMES))
        with open(path, "xb") as file:
            file.write(self.random.randbytes(self.random.choice([0, 1, 30, 5000])))

    def remove(self, path):
        (shutil.rmtree if path in self.directories else os.unlink)(path)

    def do_create(self):
        self.make(self.any_name())

    def do_append(self):
        with open(self.random.choice(self.files), "a") as file:
            file.write("more\n")

    def do_chmod(self):
        os.chmod(self.random.choice(self.files), self.random.choice([0o600, 0o644, 0o755, 0o654]))

    def do_remove(self):
        self.remove(self.any_entry())

    def do_replace(self):
        path = self.any_entry()
        self.remove(path)
        if not path.endswith(".gitignore"):
            self.make(path)

    def do_rename(self):
        os.rename(self.any_entry(), self.any_name())

    def do_rename_directory(self):
        os.rename(self.random.choice(self.directories), self.any_name())

    def do_ignore(self):
        with open(os.path.join(self.any_directory(), ".gitignore"), "w") as file:
            file.write("\n".join(self.random.sample(RULES, 3)))

    def step(self):
        self.survey()
        operations = [self.do_create] * 7 + [self.do_ignore]
        if self.files and self.directories:
            operations += [self.do_append, self.do_chmod, self.do_remove, self.do_replace,
                           self.do_replace, self.do_rename, self.do_rename_directory]
        try:
            self.random.choice(operations)()
        except OSError as error:
            if error.errno not in REFUSED_ANYWHERE:
                raise


if __name__ == "__main__":
    operations = Operations(sys.argv[1])
    for _ in range(int(sys.argv[2])):
        operations.step()
