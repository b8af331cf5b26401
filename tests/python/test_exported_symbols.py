import subprocess

from support import BUILD, ROOT


def test_the_exported_symbols_are_the_promised_ones():
    promised = set((ROOT / "tests/exported_symbols.txt").read_text().split())
    words = ["nm", "--dynamic", "--defined-only", "--just-symbols", BUILD / "libreams.so.0"]
    exported = set(subprocess.check_output(words, text=True).split())
    assert not promised - exported, "programs that use these would no longer start"
    assert not exported - promised, "if these are to be kept for good, add them to tests/exported_symbols.txt"
