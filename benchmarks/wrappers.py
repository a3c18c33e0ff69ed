"""Model-written mail and chat around a bare request. Every name and address is made up."""

import html
import random
import textwrap

FIRST = ["Amara", "Bjørn", "Chen", "Dmitri", "Esi", "Farouk", "Giulia", "Inés", "Mei-Ling", "Noor"]
LAST = ["Okafor", "Lindqvist", "O'Brien", "Petrov", "Haddad", "Rossi", "McAllister", "Tanaka"]
STAFF = ["Priya Raman", "Tom Whitlock", "Sofia Marquez", "Kwame Boateng", "Hannah Voss"]
FIRMS = ["Larkspur Logistics", "Bluefin & Co.", "St Anne's Primary School", "Tern Robotics Ltd"]
JOBS = ["Senior buyer", "VP, Partnerships", "Ward sister", "Freelance illustrator", "CFO"]

GREETINGS = [
    "Hi {staff_first},\n\n", "Dear Ms {staff_last},\n\n", "Good afternoon all\n", "hey {low}\n", "",
    "{staff_first},\n\n", "Dear Customer Services Team,\n\n", "Hello {staff_first} - ",
    "Morning {staff_first}! ", "To the support desk:\n\n",
]  # fmt: skip
OPENERS = [
    "", "", "", "I hope this finds you well. ", "Sorry to trouble you again.\n\n",
    "Thanks for getting back to me so fast. ", "Happy Friday! ", "Quick one for you:\n",
    "I was given your name by a colleague. ",
]  # fmt: skip
ENDINGS = [
    "", "", "", " Any help would be much appreciated.", "\n\nLooking forward to your reply.",
    "\nLet me know if you need anything else from me.",
    "\n\nI'm around all afternoon if a call is easier.",
]  # fmt: skip
SIGNATURES = [
    "\n\nBest wishes,\n{name}\n{job}, {firm}\nM: 07700 900{n}",
    "\n\n-- \n{name} (she/her)\n{firm} · 12 Harbour Row, Leith\nhttps://{host}",
    "\n\n{first}",
    "\nthanks\n{low_first}",
    "\n\nYours faithfully\n\nDr {name}\n{job}\n{firm}\nWinner of the regional business award 2025",
    "\n\n{name} | {job} | {firm}\n{mail} | +1 (555) 010-0{n}\nBook time with me: {host}/meet",
    "\n\nSent from my Galaxy",
    "\n\nWith thanks,\n{first}\n\nMy working days are Monday to Wednesday.",
    " Cheers, {first}",
    "\n\nStay safe,\n{name}\n{firm}",
    "\n\n____________________\n{name}\n{job}\nDirect line 020 7946 0{n}",
]
NOTICES = [
    "", "", "", "",
    "\n\nIMPORTANT: The contents of this email and any files sent with it are private and meant for"
    " the named person alone. Should it have reached you by mistake, kindly tell the sender and"
    " erase every copy. {firm} cannot guarantee that it is free of viruses.",
    "\n\n{firm} is a company registered in Scotland, number SC{n}114. Registered office: 4 Quay"
    " Street, Glasgow. Calls may be recorded for training purposes.",
    "\n\nThink of the trees: do you really need to print this?",
]  # fmt: skip
BANNERS = [""] * 7 + [
    "[EXTERNAL] This message came from outside the organisation. Be careful with links and"
    " attachments.\n\n"
]
EARLIER = [
    "Dear {first},\n\nYour monthly statement is now ready to view in the app.\n\n{staff}",
    "Hi {first},\nThanks for your message. Could you describe what happened?\nBest,\n{staff_first}",
    "Hello,\n\nWe are changing our opening hours over the holidays.\n\nThe Customer Team",
]
COVERS = [
    "FYI", "", "{staff_first}, one for your team I think.", "Any news on the below?",
    "Hi,\n\nStill waiting on this.\n\n{first}", "Can you take this one? Thanks",
    "Came to my inbox by accident, passing it on.",
]  # fmt: skip
QUOTINGS = [
    "\n\nOn Tue, {day} Mar 2026 at {time}, {who} <{address}> wrote:\n{quoted}",
    "\n\nOn {day}/03/2026 {time}, {who}\n<{address}> wrote:\n\n{quoted}",
    "\n\n-----Original Message-----\nFrom: {who} [mailto:{address}]\nSent: {day} March 2026 {time}"
    "\nTo: Support\nSubject: RE: Your enquiry\n\n{plain}",
    "\n\n________________________________\nFrom: {who} <{address}>\nDate: Tuesday, March {day}"
    "\nTo: Help <help@bank.example>\nCc: {name}\nSubject: [Case 4{n}]\n\n{plain}",
    "\n\nAm {day}.03.2026 um {time} schrieb {who}:\n{quoted}",
    "\n\n---- On Tue, {day} Mar 2026 {time}:00 +0000 {who} <{address}> wrote ----\n\n{plain}",
]
FORWARDINGS = [
    "\n\n---------- Forwarded message ---------\nFrom: {who} <{address}>\nDate: Tue, {day} Mar 2026"
    "\nSubject: (no subject)\nTo: <help@bank.example>\n\n{plain}",
    "\n\nBegin forwarded message:\n\n> From: {who} <{address}>\n> Subject: Question\n>\n{quoted}",
]

TURNS = [
    "[{time}:07] {who}: {said}", "{who} ({time} PM): {said}", "{role}: {said}",
    "{time} <{nick}> {said}", "{day}/03/2026, {time} - {who}: {said}",
    "{who}  {time} AM\n{said}", "({time}:31) {who}: {said}",
    "{who} [{role}] - {time}\n{said}\n", "2026-03-{day}T{time}:00Z | {role} | {said}",
    "{who}: {said}", "**{who}**: {said}", "{role} {who} said at {time}:\n{said}",
]  # fmt: skip
STARTS = [
    "", "*** {name} joined the chat ***\n", "Chat started on {day} Mar 2026, {time} (GMT+0)\n",
    "{staff} has joined the conversation\n", "-- Visitor is browsing https://{host}/help --\n",
]  # fmt: skip
WELCOMES = [
    "Hi {first}, I'm {staff_first}. What brings you here today?", "Good morning! How may I help?",
    "Welcome to the bank, you're through to {staff_first}.", "Hey there, what's up?",
]  # fmt: skip
ANSWERS = [
    "Let me pull up your account.", "I'm sorry to hear that, {first}. Bear with me.",
    "For security, what is your date of birth?", "I'll pass this to our specialist team.",
]  # fmt: skip
REPLIES = ["ok", "sure, thanks", "no rush", "{mail}", "great, ta {staff_first}", "will do", "k"]
ENDS = [
    "",
    "\n{name} left the chat",
    "\nChat ended by agent",
    "\nSession timed out after 5 minutes",
]


def _people(rng: random.Random) -> dict[str, str]:
    first, last, staff, firm = map(rng.choice, (FIRST, LAST, STAFF, FIRMS))
    host = firm.split()[0].lower() + ".example"
    return {
        "first": first,
        "low_first": first.lower(),
        "name": f"{first} {last}",
        "staff": staff,
        "staff_first": staff.split()[0],
        "staff_last": staff.split()[1],
        "low": staff.split()[0].lower(),
        "firm": firm,
        "host": host,
        "mail": f"{first.lower()}@{host}",
        "job": rng.choice(JOBS),
        "n": str(rng.randrange(100, 1000)),
        "day": str(rng.randrange(10, 29)),
        "time": f"{rng.randrange(10, 13)}:{rng.randrange(60):02}",
    }


def as_mail(request: str, rng: random.Random) -> str:
    """A first mail, a reply above an older one, or a note above the quoted or forwarded request."""
    people = _people(rng)

    def pick(choices: list[str]) -> str:
        return rng.choice(choices).format(**people)

    def below(layouts: list[str], body: str, who: str, address: str) -> str:
        quoted = textwrap.indent(body, "> ", lambda _: True)
        layout = rng.choice(layouts)
        return layout.format(**people, who=who, address=address, plain=body, quoted=quoted)

    mail = pick(GREETINGS) + pick(OPENERS) + request + pick(ENDINGS) + pick(SIGNATURES)
    mail = pick(BANNERS) + mail + pick(NOTICES)
    if rng.random() < 0.25:
        mail = "\n".join(textwrap.fill(line, 72) for line in mail.split("\n"))
    kind = rng.random()
    if kind < 0.4:
        mail += below(QUOTINGS, pick(EARLIER), people["staff"], "help@bank.example")
    elif kind < 0.6:
        mail = pick(COVERS) + below(QUOTINGS + FORWARDINGS, mail, people["name"], people["mail"])
    if rng.random() < 0.1:
        return "<div>" + html.escape(mail).replace("\n", "<br>") + "</div>"
    return mail


def as_chat(request: str, rng: random.Random) -> str:
    people, layout = _people(rng), rng.choice(TURNS)
    roles = rng.choice([("Customer", "Agent"), ("Visitor", "Operator"), ("User", "Support")])

    def pick(choices: list[str]) -> str:
        return rng.choice(choices).format(**people)

    def turn(side: int, said: str) -> str:
        who = people[("name", "staff")[side]]
        nick = who.split()[0].lower()
        return layout.format(**people, who=who, nick=nick, role=roles[side], said=said)

    turns = [turn(0, rng.choice(["hi", "Hello?", "anyone there"]))] * (rng.random() < 0.4)
    turns += [turn(1, pick(WELCOMES))] * (rng.random() < 0.8) + [turn(0, request)]
    for _ in range(rng.randrange(3)):
        turns += [turn(1, pick(ANSWERS)), turn(0, pick(REPLIES))]
    return pick(STARTS) + "\n".join(turns) + pick(ENDS)
