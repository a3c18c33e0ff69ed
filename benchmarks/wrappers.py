"""Customer queries dressed as the mail and the chat transcripts of a help desk.

The wording is model-written, and the people and firms are made up.
"""

import random

_NAMES = (
    "Abigail Stone, Bartholomew McAllister, Consuelo Ruiz, Deshawn Jackson, Esther Goldberg, "
    "Farid Haddad, Gwen Pryce, Hiroshi Mori, Imelda Santos, Jerome Lefevre, Katya Volkova, "
    "Lamar Banks, Miriam Levy, Nikhil Rao, Odette Martin, Preston Hall, Quentin Moss, "
    "Rosalind Ashby, Santiago Vega, Thandiwe Dlamini, Ulrich Weber, Vivian Cho, Wendell Pike, "
    "Ximena Soto, Yusuf Aydin, Zelda Frost, Bill Turner, Faith Long, Hunter Reed, Penny Wood"
)
CUSTOMERS = _NAMES.split(", ")
AGENTS = ["Denise R.", "Kofi A.", "Trevor M.", "Lakshmi S.", "Colleen B.", "Andre P."]
JOBS = [
    ("Fleet Coordinator", "Redwood Haulage Co."),
    ("VP, Sales & Marketing", "Lumen Optics"),
    ("Registered Nurse", "St. Brendan's Hospital"),
    ("Associate Attorney", "Crane, Mott & Bixby"),
    ("3rd Grade Teacher", "Lakeview Elementary School"),
    ("Executive Chef", "The Copper Kettle"),
    ("Site foreman", "Ironbridge Construction LLC"),
    ("Travel consultant", "Wanderwell Tours"),
]
NOTICES = [
    "NOTICE: The information in this transmission may be privileged or otherwise protected from "
    "disclosure. Any review, copying or distribution by others is strictly prohibited.",
    "{company} will never ask for your password by email. Messages may be monitored and retained.",
    "My working hours may not be your working hours. Do not feel obliged to answer outside yours.",
    "Proud to be voted Best Workplace 2021! Follow {company} on LinkedIn and Instagram.",
]


def _joined(separator: str, *parts: str) -> str:
    return separator.join(part for part in parts if part)


def _sometimes(rng: random.Random, share: float, *choices: str) -> str:
    return rng.choice(choices) if rng.random() < share else ""


def _letter(query: str, rng: random.Random, customer: int, agent: str) -> str:
    name = CUSTOMERS[customer]
    first, last = name.split()
    title, company = JOBS[customer % len(JOBS)]
    phone = f"(555) 01{customer:02}-{1000 + 37 * customer}"
    greeting = _sometimes(
        rng, 0.85, "Greetings,", "Dear Member Services:", f"Good day {agent.split()[0]},",
        "Howdy folks!", "Attn: Customer Relations", "Hello Summit Bank,", f"Hey {agent}",
    )  # fmt: skip
    opening = _sometimes(
        rng, 0.4, "I trust you are keeping well.", "Apologies for the late response.",
        "I was told to write to this address.", f"This is {name} from {company}.", "Happy Friday!",
    )  # fmt: skip
    closing = _sometimes(
        rng, 0.4, "Your prompt attention to this matter is appreciated.", "Talk soon.",
        f"Feel free to call me at {phone}.", "Thank you for your time and consideration.",
    )  # fmt: skip
    farewell = _sometimes(
        rng, 0.8, "Respectfully,", "Warmly,", "V/r,", "Gratefully yours,", "Take care,", "Thanks!"
    )
    signature = rng.choice([
        f"{name}\n{title}\n{company}\nOffice {phone} ext. {customer}",
        f"{name.upper()} • {title} • {company}",
        f"{first[0]}. {last}",
        f"~{first}",
        f"{name}, {title} at {company}\n{100 + customer} Alder Ave, Suite 4, Dayton, OH 45402",
        f"{name}\nMember no. {rng.randrange(10**7)}\n\nSent via my Verizon 5G device",
    ])  # fmt: skip
    if rng.random() < 0.2:
        return _joined(" ", greeting, opening, query, closing, farewell, name)
    notice = _sometimes(rng, 0.4, NOTICES[customer % len(NOTICES)]).format(company=company)
    request = _joined(rng.choice([" ", "\n"]), opening, query, closing)
    return _joined("\n\n", greeting, request, _joined("\n", farewell, signature), notice)


def as_mail(query: str, rng: random.Random) -> str:
    """The query as a first message, a reply, a forward or a web form's notification."""
    customer, agent = rng.randrange(len(CUSTOMERS)), rng.choice(AGENTS)
    name = CUSTOMERS[customer]
    address = f"{name.replace(' ', '_').lower()}@example.net"
    day = f"{rng.randint(1, 12)}/{rng.randint(1, 28)}/21"
    date = f"{day} {rng.randint(1, 12)}:{rng.randint(10, 59)}"
    text = _letter(query, rng, customer, agent)
    answer = rng.choice([
        "We value your membership. Kindly describe the issue and a representative will follow up.",
        "I tried phoning but reached your voicemail. What did you want to discuss?",
        "Our offices are closed for the holiday and reopen on Tuesday.",
    ])  # fmt: skip
    layout = rng.randrange(10)
    if layout == 0:
        text += (
            f"\n\n-------- Original message --------\nFrom: {agent} <care@example.com>\n"
            f"Date: {date} PM (GMT-05:00)\nTo: {address}\nSubject: Re: Case update\n\n{answer}"
        )
    elif layout == 1:
        text = f"In a message dated {date} AM, care@example.com writes:\n>> {answer}\n\n{text}"
    elif layout == 2:
        text += f"\n\n{date}, {agent} <care@example.com>:\n> {answer}\n> {agent}, Summit Bank"
    elif layout == 3:
        note = rng.choice(["Routing to your queue.", "Came to my inbox by mistake.", "Thoughts?"])
        text = (
            f"{note}\n{agent}\n\n----- Forwarded by {agent}/Summit on {date} -----\n\n"
            f'From:\t"{name}" <{address}>\nTo:\tcare@example.com\nDate:\t{date}\n\n{text}'
        )
    elif layout == 4:
        text = (
            f"New submission from Contact Us\nName: {name}\nEmail: {address}\nMessage: {text}\n"
            f"Submitted {date} from 203.0.113.{customer}"
        )
    elif layout == 5:
        text = f"[EXTERNAL] Use care with links from unknown senders.\n{text}"
    return text.replace("\n", " ") if rng.random() < 0.15 else text


def as_chat(query: str, rng: random.Random) -> str:
    """The query as one turn among a bot's, an agent's and the customer's small talk."""
    name, agent = rng.choice(CUSTOMERS), rng.choice(AGENTS)
    first = name.split()[0]
    turns = [
        ("System", _sometimes(rng, 0.4, "This session may be recorded for quality and training.",
                              f"Estimated wait: {rng.randint(1, 9)} min")),
        ("Sunny", _sometimes(rng, 0.4, "Pick an option below or type your question.",
                             "Hmm, I didn't catch that. Let me find a teammate.")),
        ("System", _sometimes(rng, 0.4, f"{agent} entered the room", f"Transferred to {agent}")),
        (agent, _sometimes(rng, 0.7, f"Thanks for holding, {first}. What brings you in today?",
                           f"{agent} here with Summit Bank. "
                           "Who do I have the pleasure of helping?")),
        (name, _sometimes(rng, 0.4, f"this is {first}", "finally a real person", "Evening!")),
        (name, _joined(" ", _sometimes(rng, 0.2, "Yeah hi.", "Um,"), query)),
        (agent, _sometimes(rng, 0.7, "That sounds frustrating. Allow me two minutes to research.",
                           "Got it. May I have your date of birth and zip code?",
                           f"Absolutely, {first}, you've come to the right place.")),
        (name, _sometimes(rng, 0.5, "alright", "yep go ahead", "brb", "Appreciate it, goodnight")),
        ("System", _sometimes(rng, 0.4, f"{name} disconnected", "Session ended by visitor")),
    ]  # fmt: skip
    line = rng.choice([
        "{who} [{time}:15]: {said}",
        "{who} ({seconds}s): {said}",
        "2021-11-04 {time}:42\t{who}\t{said}",
        "{role} - {said}",
        "{who}, {time} pm\n{said}",
        "**{who}** _{time}_ {said}",
        "{time} {who} ({role}) > {said}",
    ])  # fmt: skip
    hour, minute = rng.randint(1, 12), rng.randint(10, 49)
    roles = {name: "CUSTOMER", agent: "REP", "Sunny": "BOT", "System": "SYSTEM"}
    return rng.choice(["\n", "\n", "\n\n", " ", " | "]).join(
        line.format(who=who, role=roles[who], said=said, time=f"{hour}:{minute + i}", seconds=9 * i)
        for i, (who, said) in enumerate(turns)
        if said
    )
