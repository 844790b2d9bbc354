"""Read a Z-machine file: check its header, and list its words and its objects' names."""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from pathlib import Path

from loga_pl.errors import UserError
from loga_pl.games.blorb import read_story

HEADER_BYTES = 64
VERSIONS = (3, 4, 5, 8)
"""Those that our own instruction loop runs."""
_LENGTH_UNIT = {1: 2, 2: 2, 3: 2, 4: 4, 5: 4, 6: 8, 7: 8, 8: 8}
_LARGEST = 512 * 1024
_LAST_PROPERTIES = 64  # Bytes. Nothing marks where the last object's end.
_LETTERS = "abcdefghijklmnopqrstuvwxyz"
_ALPHABETS = _LETTERS + _LETTERS.upper() + " \n0123456789.,!?_#'\"/\\-:()"


@dataclass(frozen=True)
class StoryFile:
    """The bytes of a story that passed `read`'s checks."""

    data: bytes

    @classmethod
    def read(cls, path: Path, lenient: bool = False) -> "StoryFile":
        """Raises `UserError` for any file that would make the emulator exit the process.

        `lenient` lets pass what Jericho does: any version, and a wrong checksum.
        """
        if path.is_dir():
            raise UserError(f"{path} is a folder, not a story file.")
        if not path.is_file():
            raise UserError(f"There is no story file at {path}.")
        try:
            with path.open("rb") as file:
                story = cls(read_story(file, _LARGEST + 1))
        except OSError as error:
            raise UserError(f"Cannot read {path}: {error.strerror}.") from error
        if len(story.data) > _LARGEST >= story.length:
            story = cls(story.data[: story.length])
        if problem := story._problem(lenient):
            raise UserError(f"{path} {problem}.")
        return story

    def _problem(self, lenient: bool) -> str | None:
        data = self.data
        if not data:
            return "is empty"
        if data.startswith(b"Glul"):
            return "is a Glulx game, not a Z-machine story"
        if self.version not in _LENGTH_UNIT or len(data) > _LARGEST:
            return "is not a Z-machine story file"
        if len(data) < HEADER_BYTES:
            return f"is truncated: it has only {len(data)} bytes"
        if self.version not in VERSIONS and not lenient:
            return f"is Z-machine version {self.version}; versions 3, 4, 5 and 8 can be played"
        length, start = self.length, self.start_address
        if self.version == 6:
            start = 4 * start + 8 * self.word(0x28)
        in_memory = (self.word(0x0A), self.globals_address)
        if not (
            all(HEADER_BYTES <= address < self.memory_bytes for address in in_memory)
            and self.memory_bytes <= start < length - 1
            and HEADER_BYTES <= self.word(0x08) < length
            and self.globals_address + 6 <= self.memory_bytes  # The three of the status line.
            and self.word(0x36) + 8 <= length  # Frotz reads this table as it opens the file.
        ):
            return "is not a Z-machine story file: its header makes no sense"
        if self.version == 3 and data[1] & 1:
            return "has its bytes swapped, by its own header"
        if len(data) < length:
            return f"is truncated: it has {len(data)} of its {length} bytes"
        if not (lenient or self.is_intact):
            return "is damaged: its bytes do not match the checksum in its header"
        return None

    def __reduce__(self) -> tuple[type, tuple[bytes]]:
        return type(self), (self.data,)

    def byte(self, address: int) -> int:
        return int.from_bytes(self.data[address : address + 1])

    def word(self, address: int) -> int:
        return int.from_bytes(self.data[address : address + 2])

    @property
    def version(self) -> int:
        return self.data[0]

    @property
    def length(self) -> int:
        """Whatever lies beyond this is padding, which no interpreter reads."""
        return self.word(0x1A) * _LENGTH_UNIT.get(self.version, 0) or len(self.data)

    @property
    def is_intact(self) -> bool:
        """Whether it matches the checksum in its header, if it has one."""
        return self.word(0x1C) in (0, sum(self.data[HEADER_BYTES : self.length]) % 0x10000)

    @property
    def made_by_inform(self) -> bool:
        """Or else by Infocom, whose serial numbers are dates in the 1980s."""
        return self.data[0x3C:0x3D] == b"6" or self.data[0x12:0x13] != b"8"

    @property
    def start_address(self) -> int:
        return self.word(0x06)

    @property
    def globals_address(self) -> int:
        return self.word(0x0C)

    @property
    def memory_bytes(self) -> int:
        """The size of the part that play can change."""
        return self.word(0x0E)

    @property
    def word_length(self) -> int:
        """The parser ignores a word's letters beyond this many."""
        return 6 if self.version <= 3 else 9

    @property
    def attribute_bytes(self) -> int:
        return 4 if self.version <= 3 else 6

    @property
    def object_bytes(self) -> int:
        return 9 if self.version <= 3 else 14

    def object_address(self, number: int) -> int:
        defaults = 62 if self.version <= 3 else 126
        return self.word(0x0A) + defaults + self.object_bytes * (number - 1)

    @cached_property
    def object_names(self) -> list[str]:
        """Short names by object number, from a nameless object 0."""
        names, table_end = [""], self.memory_bytes
        limit = 255 if self.version <= 3 else 2000
        # Nothing records the count: the table ends where the first list of properties begins.
        while len(names) <= limit and (end := self.object_address(len(names) + 1)) <= table_end:
            properties = self.word(end - 2)
            table_end = min(table_end, properties)
            length = self.word(properties) >> 8
            names.append(self._text(properties + 1, length))
        return names

    @cached_property
    def _properties(self) -> list[range]:
        """By object number, the addresses of its properties."""
        starts = [
            self.word(self.object_address(n + 1) - 2) for n in range(1, len(self.object_names))
        ]
        ends = dict(pairwise([*sorted({*starts}), max(starts, default=0) + _LAST_PROPERTIES]))
        spans = (range(at + 1 + 2 * self.byte(at), min(ends[at], at + 512)) for at in starts)
        return [range(0), *spans]

    @cached_property
    def object_words(self) -> list[set[int]]:
        """By object number, the dictionary addresses among its properties: those of its names."""
        words = set(self.word_addresses.values())
        return [words.intersection(map(self.word, span)) for span in self._properties]

    def mentioned_objects(self, room: int) -> list[int]:
        """Its properties' numbers that may be objects. Infocom lists shared scenery there."""
        if self.made_by_inform or room >= len(self.object_names):
            return []
        numbers = map(self.byte if self.version <= 3 else self.word, self._properties[room])
        return sorted({n for n in numbers if n < len(self.object_names) and self.object_words[n]})

    @property
    def word_entry_bytes(self) -> int:
        return self.byte(self._words_header)

    @property
    def _words_header(self) -> int:
        return self.word(0x08) + 1 + self.byte(self.word(0x08))

    @property
    def _word_entries(self) -> range:
        start, size = self._words_header + 3, self.word_entry_bytes
        return range(start, start + size * self.word(start - 2), size)

    @cached_property
    def word_addresses(self) -> dict[str, int]:
        """Each word, cut to `word_length`, with the address of its entry in the dictionary."""
        return {self._text(at, self.word_length // 3): at for at in self._word_entries}

    @property
    def parts_of_speech(self) -> list[int]:
        """For each entry of the dictionary, the byte that gives them."""
        return [self.byte(at + 2 * (self.word_length // 3)) for at in self._word_entries]

    @cached_property
    def dictionary(self) -> dict[str, int]:
        """The words, each with that byte."""
        kinds = dict(zip(self._word_entries, self.parts_of_speech, strict=True))
        return {word: kinds[at] for word, at in self.word_addresses.items()}

    def _text(self, address: int, words: int, abbreviations: bool = True) -> str:
        """Decode at most `words` words of packed text (Z-machine standard, section 3)."""
        codes = []
        for at in range(address, address + 2 * words, 2):
            word = self.word(at)
            codes += [word >> 10 & 31, word >> 5 & 31, word & 31]
            if word >> 15:
                break
        alphabets = _ALPHABETS
        if self.version >= 5 and (table := self.word(0x34)):
            alphabets = self.data[table : table + 78].decode("latin-1").ljust(78)
        text, shift, stream = "", 0, iter(codes)
        for code in stream:
            if code in (4, 5):
                shift = code - 3
                continue
            if code == 0:
                text += " "
            elif code <= 3:
                entry = self.word(0x18) + 64 * (code - 1) + 2 * next(stream, 0)
                text += self._text(2 * self.word(entry), 100, False) if abbreviations else ""
            elif shift == 2 and code == 6:
                text += chr(next(stream, 1) << 5 | next(stream, 0))
            else:
                text += alphabets[26 * shift + code - 6]
            shift = 0
        return text
