"""The README's first command on small files that each have one typo. The files are model-written.

A run succeeds if the whole command exits 0 within three minutes, and the file is exactly right.
"""

import os
import sys
import tempfile
import time
from pathlib import Path

from harness import BUILD, SOURCE, Rein

SECONDS = 180

# The text, with {typo|correction}.
TUNED_ON = [
    "The meeting is on {Teusday|Tuesday}.\n",
    "Shopping list\n- milk\n- {bananna|banana}\n- bread\n",
    "Call the plumber.\nAsk {wether|whether} he can come on Friday.\nPay the bill.\n",
    "We did not {recieve|receive} the parcel, so I wrote to the shop.\n",
    "# Plan\n\n1. Write the draft.\n2. Send it to {teh|the} editor.\n3. Publish in May.\n",
    "Dear team,\n\nThe office will be closed {tomorow|tomorrow}.\n\nBest wishes\n",
    "Backups run every night.\nThey are kept for thirty days in a {seperate|separate} building.\n",
    "Remember to water the plants and feed the cat {becuase|because} nobody else will.",
    "Things to bring\n- tent\n- sleeping bag\n- {umbrela|umbrella}\n",
    "The report is due on Monday.\nPlease check the {calender|calendar} first.\nThanks.\n",
    "I {beleive|believe} that the keys are in the kitchen.\n",
    "Opening hours\n\nWe are open every day {untill|until} six.\n",
    "The train leaves at nine in the {mornign|morning}.\n",
    "To do\n- book the hotel\n- renew my {pasport|passport}\n- pack\n",
    "Our new {adress|address} is on the second floor.\nRing twice.\n",
    "Minutes\n\nThe budget was approved.\nThe next review is in {Febuary|February}.\n",
    "It is {definately|definitely} going to rain, so take an umbrella.\n",
    "# Soup\n\nChop two onions.\nAdd a litre of {watre|water}.\nSimmer for an hour.\n",
    "Thank you for the lovely dinner.\r\nWe had a {wonderfull|wonderful} evening.\r\n",
    "The server restarts on Sunday.\nNo action is {neccessary|necessary}.\nAsk at the desk.\n",
    "Return the books to the {libary|library} before noon",
    "Ideas for the trip: visit the {musuem|museum}, walk by the river, eat ice cream.\n",
]
MEASURED = [
    "The dentist can see you on {Wendesday|Wednesday} at ten.\n",
    "Packing\n- charger\n- {toothbrsuh|toothbrush}\n- socks\n",
    "The printer is out of paper.\nPlease order more {immediatly|immediately}.\n",
    "# Release\n\nRun the tests.\nUpdate the {documantation|documentation}.\nTag the commit.\n",
    "It was a {beautifull|beautiful} day, so we walked home.\n",
    "Hello,\r\n\r\nYour order has {arived|arrived} at the depot.\r\n",
    "The {goverment|government} has changed the rules for small firms",
    "Bread\n\nMix the flour and salt.\nLeave the dough for twenty {minuets|minutes}.\n",
    "Lock the back door.\nTurn off the lights.\nLeave the key with our {freind|friend}.\n",
    "An error {occured|occurred} while the invoice was being saved.\n",
]


def attempt(text, root):
    before, _, rest = text.partition("{")
    pair, _, after = rest.partition("}")
    typo, correction = pair.split("|")
    rein = Rein(root)
    rein.program = SOURCE / "start"
    rein.env["REIN_BUILD"] = str(BUILD)
    rein.env["XDG_CACHE_HOME"] = os.environ.get("XDG_CACHE_HOME", str(Path.home() / ".cache"))
    nowhere = {"base_url": "http://127.0.0.1:0/v1"}
    rein.configure(providers=dict.fromkeys(("ollama", "llamacpp", "vllm"), nowhere))
    notes = rein.write("notes.txt", before + typo + after)
    start = time.monotonic()
    rein.wrapper = ["timeout", "--signal=INT", str(SECONDS)]
    done = rein("-y", "Fix the typo in notes.txt", status=None, timeout=2 * SECONDS)
    is_right = notes.read_bytes() == (before + correction + after).encode()
    seconds = time.monotonic() - start
    print(f"{typo:12} {'right' if is_right else 'WRONG'}, exit {done.returncode}, {seconds:.0f} s")
    return is_right and not done.returncode


sys.stdout.reconfigure(line_buffering=True)
texts, folder = TUNED_ON if "--tuned" in sys.argv else MEASURED, Path(tempfile.mkdtemp())
count = sum(attempt(text, folder / str(number)) for number, text in enumerate(texts))
print(f"{count} of {len(texts)}; the sessions are in {folder}")
