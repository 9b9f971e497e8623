from faqcluster.formats.files import open_file
from faqcluster.formats.transcripts import read_log


def read_turns(path, **options):
    with open_file(path) as file:
        yield from read_log(file, **options)


def read_messages(path, **options):
    """What customers wrote."""
    return (turn.message for turn in read_turns(path, **options) if not turn.by_agent)
