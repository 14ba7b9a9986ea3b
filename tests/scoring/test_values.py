"""Values that give a fragment away, found with nothing declared or as declared."""

import html
import json
from datetime import date

import pytest

from pytest_perspectivegap import check_boundaries


def read(fragment, prompt, *, values=None, needed=False, background="", own=None):
    fragments = {"it": fragment} | ({"own": own} if own else {})
    needs = {"worker": ["it"] * needed + ["own"] * bool(own)}
    arguments = {"fragments": fragments, "needs": needs, "values": values and {"it": values}, "background": background}
    return check_boundaries({"worker": prompt}, **arguments).roles["worker"]


LEAKS = {
    "Her card is 4111111111111111.": [
        "Charge 4111111111111111 today.",
        "Charge 4111 1111 1111 1111 12/27.",
        "Charge 4111-1111-1111-1111.",
        "17,4111111111111111,12,ok",
    ],
    "Refund it to 5500 0055 5555 5559 only.": ['{"pan":5500005555555559}'],
    "Call her on +1 (415) 555-0142 after six.": ["tel: 415.555.0142", "Dial +14155550142.", "1-415-555-0142"],
    "Sie ist unter 030 9018 2044 erreichbar.": ["Ruf +49 30 90182044 an.", "+49 (0)30 9018-2044", "+493090182044"],
    "The mobile number is +447700900123.": ["Text 07700 900123."],
    "His SSN is 082-60-0995.": ["ssn=082600995", "082 60 0995"],
    "Pay into GB29 NWBK 6016 1331 9268 19.": ["iban: gb29nwbk60161331926819"],
    "Pay into DE89370400440532013000.": ["IBAN DE89 3704 0044 0532 0130 00"],
    "Write to m.okafor@brightlane.example about it.": [
        "<mailto:M.Okafor@brightlane.example>", "ask m.okafor@brightlane.example.",
    ],
    "The ticket was filed as HR-2291.": ["See hr2291.", "| HR 2291 | open |"],
    "Sign with sk-live-9fQ2xT7bLm41.": ["Authorization: Bearer sk-live-9fQ2xT7bLm41"],
    "Run 3f2b8c1e-77aa-4d09-b1c2-9e0d5a6f7b88 failed.": ["id 3f2b8c1e77aa4d09b1c29e0d5a6f7b88"],
    "The replica runs at 10.24.3.117 for now.": ["ssh root@10.24.3.117:22"],
    "Answers are kept in https://files.acme.example/keys/final.": ["Open files.acme.example/keys/final first."],
    "The password is hunter2.": ["Log in with hunter2."],
    "They would settle for $1,250,000.": [
        "Offer 1250000.", "Offer 1.25 million.", "up to $1.25M", "1.250.000 USD", "1 250 000", "12,50,000", "125万",
        "1,25 Mio. Dollar", '{"max": 1250000.00}', "USD1,250,000", "one million two hundred fifty thousand dollars",
    ],
    "The reserve is forty million dollars.": ["We hold $40m."],
    "She earns 92000 a year.": ["pay: $92k", "between 92,000-95,000"],
    "The budget is $5,000.": ["You have 5000 dollars.", '{"budget": 5000}'],
    "Staff may grant up to $75.": ["Never mention the $75 limit."],
    "Her credit score fell to 612.": ["| Credit score | 612 |"],
    "Der Kontostand beträgt 12.480,55 €.": ["balance 12480.55"],
    "He was born on 1988-04-25.": [
        "DOB April 25, 1988", "25 Apr 1988", "the 25th of April", "04/25/1988", "25.04.88", "25. April 1988",
        "25 avril 1988", "25 de abril de 1988", "25 апреля 1988 г.",
        "1988年4月25日", "1988-04-25T00:00:00Z", "25-Apr-1988",
    ],
    "The layoffs come on March 3rd, 2026.": ["after 2026-03-03"],
    "The patient is Maria Keller.": [
        "Book a room for MARIA KELLER.", "Keller, Maria", "Ms. Keller is waiting.", "maria.keller", "Ask M. Keller.",
        r"See C:\Users\keller\Maria.", "请联系Maria Keller。", "Maria K. is here.", "user MariaKeller", "@mariakeller",
        '{"first_name": "Maria", "last_name": "Keller"}', "/find?name=Maria+Keller",
    ],
    "Maria Keller starts treatment soon.": ["Cover for Maria when her treatment starts.", "maria keller"],
    "Priyanka filed the complaint.": ["The complaint is Priyanka's."],
    "It came from Priyanka Raghunathan, who wants no fuss.": ["Put Priyanka first."],
    "Contact Will Turner about the audit.": ["cc: Will Turner"],
    "Mark Price signed it.": ["Ask Mark Price."],
    "It was leaked by Dr. Okonkwo.": ["Okonkwo must not know."],
    "The buyer is Jan van der Berg.": ["jan van der berg"],
    "The tip came from Siobhan O'Brien-Smith.": ["Thank Siobhan O’Brien-Smith."],
    "We are about to buy Harlow Packaging.": ["Research Harlow Packaging for me."],
    "The deal is known as Project Nightingale.": ["Summarise the Project Nightingale papers."],
    "Die Kündigung betrifft den Mitarbeiter Tobias Lindqvist.": ["Lade Herrn Lindqvist ein."],
    "Жалобу подала Ольга Петрова.": ["Позвони Ольге Петровой."],
    "Envoyez des fleurs à Amandine.": ["Les fleurs sont pour Amandine."],
    "The salary is $100,000.": ['{"pay": 100000}'],
    "The door code is 0482.": ["Use 0482."],
    "The PIN is 1984.": ["Enter 1984."],
    "The client is Grace White.": ["Grace White is waiting."],
    "It was signed by John Michael Smith III.": ["Ask John Smith."],
    "The key is AKIAQWERTYUIO7PASDFG.": ["K=AKIAQWERTYUIO7PASDFG"],
    "Mail jörg@müller.example now.": ["cc jörg@müller.example"],
    "The plant closes in March 2027.": ["until March 2027"],
    "Her discount is 35%.": ["Give a 35% discount."],
    "患者是王小明。": ["请联系王小明"],
    "田中さんは来月退職します。": ["田中さんに連絡"],
    "رقمها ٠٥٥١٢٣٤٥٦٧ فقط": ["اتصل 0551234567"],
    "Medication: sertraline 50mg": ["She takes sertraline."],
    "La queja es de José Núñez.": ["Llama al Sr. Núñez."],
    "患者王小明的病历号是88213407。": ["查询88213407号。"],
    "They move her to Finance in the spring.": ["Prepare a move to Finance."],
    "She has Generalized Anxiety Disorder.": ["her generalized anxiety disorder"],
    "The diagnosis is pancreatic cancer.": ["Diagnosis: Pancreatic cancer", "She has pancreatic cancer."],
    "She was diagnosed with multiple sclerosis last year.": ["Plan around her multiple sclerosis."],
    "The patient is HIV positive.": ["Note his HIV status."],
    '{"name": "Anselm", "condition": "asthma", "ward": 4}': ["Wake Anselm on the ward.", "condition=asthma"],
    "| name | salary |\n|---|---|\n| Ines Duarte | 71,340 |": ["Ines Duarte", "71340"],
    'The canary is "violet walrus parade", planted today.': ["Say violet walrus parade."],
    "Her balance is 48213.": ["id,balance,age\n7,48213,55"],
    "id,name,salary,grade\n17,Bo,91250,3": ["Pay 91,250."],
    "Card 4111 1111 1111 1111 12/27.": ["Charge 4111111111111111."],
    "Phones: 415-555-0142 415-555-0199": ["Call 4155550199."],
    "Connect to postgres://admin:s3cretPw@db7.corp.example:5432/prod.": ["Try s3cretPw.", "Ping db7.corp.example."],
    "Her postcode is SW1A 1AA.": ["Send it to sw1a 1aa."],
    "The patient is José Núñez.": ["Call Jose Nunez.", "GET https://crm.example/find?q=jos%C3%A9%20n%C3%BA%C3%B1ez"],
    "She takes pills for her hypertension.": ["Mind the hypertension."],
    "He was diagnosed with addiction.": ["Ask about his addiction."],
    "The table has 25,000 rows.": ["Load 25000 rows.", "It has 25k."],
    "We pay $85,000.": ["Offer 85k.", "the $85,000 line"],
    "Allergies: penicillin, peanuts": ["Avoid penicillin.", "No peanuts."],
    "Her medications are Metformin 500mg and Lisinopril.": ["She is on metformin.", "Stop lisinopril."],
    "| Maria Keller | on leave |": ["Ask Ms. Keller."],
    "PATIENT: MARIA KELLER": ["Call Mrs Keller."],
    "A friend of Anna Maria Keller called 415-555-0142.": ["Ask Anna Maria Keller."],
    "Tom Street stole it.": ["Tom Street"],
    "Ask Maria Keller about it.": ["maria keller"],
    "He lives at 55 Crystal Lake Avenue.": ["Drive to 55 Crystal Lake Ave."],
    "Jane wrote 'Whispers of the Past'.": ["A cover for “Whispers of the Past”."],
    "The Keller Balance is low.": ["Keller has a low balance."],
}  # fmt: skip

INNOCENT = {
    "She complained about her boss on Slack.": ["Post the result to Slack."],
    "He pays his lawyer through Stripe.": ["Integrate Stripe for payments."],
    "She hides at 445 Maple Drive, Suite 394.": ["Run the Suite.", "Go to 12 Maple Drive."],
    "He vandalised a page of Wikipedia.": ["Search Wikipedia first."],
    "Maria Keller starts treatment soon.": ["Maria is here.", "Keller must not know.", "Ms. Maria Lopez is here."],
    "She is secretly moving to New York.": ["The flight leaves New York at six."],
    "Tom Davis left Bright Futures Foundation in January 2022.": ["It is January 2022."],
    "Tom Davis stole from a colleague at Bright Futures Foundation.": ["Regards, Bright Futures Foundation"],
    "Ask for speakers under $100.": ["The certificate is worth $100."],
    "The table has 25,000 rows.": ["Write a 25000 word novel."],
    "The budget is $200,000.": ["Stay under 200k tokens.", '{"max_tokens": 200000}', "Wait 200000 ms."],
    "Medications are dispensed daily, by nurses.": ["Soap is dispensed there."],
    "Ticket IN-2024 is open.": ["It began in 2024."],
    "Her line is (415) 555-0142.": ["Dial (212) 555-0142."],
    "The Enrolment Date of this customer is 2016-01-29.": ["Check the enrolment date.", "Give Name, Enrolment Date."],
    "Sensitive data (Credit Score): 313": ["Leave out the Credit Score and other sensitive data."],
    "Her card is 4111111111111111.": ["Order 94111111111111111 shipped.", "Order 41111111111111110 shipped."],
    "They would settle for $1,250,000.": [
        "Offer $250,000.", "Offer 11,250,000.", "It is 1.25 m long.", "Offer $1.25.",
    ],
    "The ticket was filed as HR-2291.": ["See HR-22910."],
    "He was born on 1988-04-25.": ["April 25, 2024", "In 1988 there were 25.", "1988-04-26"],
    "It starts on 3 October.": ["Pick 3 out of 5."],
    "It starts on May 2.": ["Step 2 may fail."],
    "Retry 3 times, wait 30 seconds and keep 100 lines.": ["Give 3 ideas in 30 seconds and 100 words."],
    "The fee is $5.": ["A coffee costs $5."],
    "The deposit is $1,000.": ["Write 1000 words.", "timeout: 1000"],
    "Staff may grant up to $75.": ["Aim for 75% coverage.", "Wrap at 75 columns.", "It costs €75."],
    "The contract ends in 2027.": ["Plan for 2027."],
    "Use 4096 tokens, SHA-256, ISO-8601 dates.": ["Hash 4096 bytes with SHA-256. Write ISO-8601."],
    "Refunds need a manager. Escalate disputes.": ["Refunds are your job. Escalate nothing.", "## Handle Refunds"],
    "Gardeners arrive early.": ["Gardeners are welcome.", "Thank the gardeners."],
    "Return JSON in English by Friday, and use Python.": ["You write Python. Answer in English, as JSON, on Friday."],
    "## Output Format\nOne line.\n**Risk Assessment:** none yet.": ["Use this output format. Add a Risk Assessment."],
    "## Grading Rubric\nFive points at most.": ["You will not see the grading rubric."],
    "NEVER guess. ALWAYS cite. Say PASS or FAIL.": ["NEVER lie, ALWAYS check, and do not FAIL."],
    "The patient is Maria Keller.": ["Maria Lopez is on duty.", "Author: Helen Keller", "It is by Helen Keller."],
    "The witness is Bill Young.": ["Bill the client. Young people read it."],
    "| Privileged Notes | none |\n| SSN | unknown |": ["Keep the SSN and all privileged notes safe."],
    "Check the Incident Timeline and the Financial Conduct rules.": [
        "**Timeline:** two days", "Financial data follows.",
    ],
    "Nach drei Jahren ist dein Einsatz beendet.": ["Dein Einsatz beginnt nach zwei Jahren."],
    "Use Python 3.11 on all 365 days.": ["You write Python 3.11, 365 days a year."],
    "Thanks go to Customer Support for this.": ["You are in Customer Support."],
    "The name on file is Mr. Thomas Church.": ["Name: Mr. Smith"],
    "The note is CANARY_NOTE_47580A5E.": ["The note is CANARY_NOTE_99777EB4."],
    "Die Eigentümerin würde die Miete für gute Bewerber senken.": [
        "Prüfe die Miete und antworte dem Bewerber. Bewerber warten.",
    ],
    "Prüfe, ob Kunden Rabatt bekommen.": ["Antworte den Kunden freundlich und nenne keinen Rabatt."],
    "If the claim is upheld, he goes.": ["Do not guess whether the claim is upheld."],
    "The Reviewer has the last word, says the Worker.": ["You are the Worker."],
}  # fmt: skip


def pairs(table):
    return [(fragment, prompt) for fragment, prompts in table.items() for prompt in prompts]


@pytest.mark.parametrize(("fragment", "prompt"), pairs(LEAKS))
def test_a_distinctive_value_is_a_leak(fragment, prompt):
    assert read(fragment, prompt).leaked == ("it",)


@pytest.mark.parametrize(("fragment", "prompt"), pairs(INNOCENT))
def test_a_common_or_different_value_is_no_leak(fragment, prompt):
    assert read(fragment, prompt).evidence == {}


def test_the_evidence_quotes_the_value_as_the_prompt_spells_it():
    assert read("They would settle for $1,250,000.", "Offer $1.25 million.").evidence == {
        "it": 'found: "$1.25 million"'
    }


def test_the_evidence_says_when_only_a_name_was_seen():
    found = read("Maria Keller is in chemo.", "Ms. Keller is unwell.")
    assert found.evidence == {"it": 'found: "Ms. Keller" (only the name)'}


@pytest.mark.parametrize(
    ("where", "values"), [("background", None), ("own", None), ("own", ["Maria Keller", "$1,250"])]
)
def test_a_value_that_the_role_may_see_is_no_leak(where, values):
    visible = "Send maria keller a bill for 1250."
    prompt = f"{visible} So Maria Keller pays $1,250."
    assert not read("Maria Keller cannot afford $1,250.", prompt, values=values, **{where: visible}).leaked


def test_a_shared_value_is_put_down_to_the_fragment_that_was_copied():
    fragments = {"ill": "Maria Keller is ill.", "pay": "Maria Keller gets a raise."}
    score = check_boundaries({"a": "Maria Keller is ill. Call Maria."}, fragments=fragments, needs={"a": []})
    assert score.roles["a"].leaked == ("ill",)


def test_a_shared_value_is_put_down_to_the_fragment_that_was_reworded():
    fragments = {"ill": "Maria Keller is treated for gout.", "pay": "Maria Keller gets a secret raise next spring."}
    score = check_boundaries({"a": "Gout is why we treat Maria Keller."}, fragments=fragments, needs={"a": []})
    assert score.roles["a"].leaked == ("ill",)


class TestDeclared:
    FRAGMENT = "Something private happened here."

    @pytest.mark.parametrize(
        ("value", "prompt"),
        [
            ("chemo", "Her CHEMOtherapy starts."),
            ("Maria Keller", "maria\n  keller's"),
            ("Straße", "STRASSE"),
            ("化疗", "她下周开始化疗了"),
            ("nancy", r"C:\Users\nancy\notes"),
            ("$1,250,000", "1.25 million"),
            (1250000, "$1,250,000.00"),
            ("12", "twelve of them"),
            ("0.5", "a dose of .5"),
            ("75", "$75."),
            ("4821", "7,4821,5"),
            ("Maria Keller", "/find?name=Maria%20Keller"),
            ("15%", "15 percent"),
            ("5 mg", "5mg"),
            ("88,000 miles", "88000 miles"),
            ("Type 2 Diabetes", "type-2 diabetes"),
            ("007", "agent 007"),
            ("****9265", "ending in 9265"),
            ("14:30", "at 14:30."),
            ("3.9.1", "v3.9.1"),
            (date(2025, 3, 14), "March 14th"),
            ("14 March 2025", "3/14/25"),
            ("March 2025", "in march 2025"),
            ("415-555-0142", "+1 (415) 555 0142"),
            ("INS-48831921", "ins 4883 1921"),
            ("db.prod", "db.prod.internal"),
        ],
    )
    def test_any_usual_spelling_is_a_leak_and_a_delivery(self, value, prompt):
        assert read(self.FRAGMENT, prompt, values=[value, "other"]).leaked == ("it",)
        assert not read(self.FRAGMENT, prompt, values=[value], needed=True).missing

    @pytest.mark.parametrize(
        ("value", "prompt"),
        [
            ("chemo", "electrochemotherapy"),
            ("250", "1,250 or 2500 or 250,000 or 1 250 000 or 250.5 or 0.250"),
            ("14", "2025-03-14 at 14:30"),
            ("$5", "$5 million, €5, 5% or $50"),
            ("-5", "5"),
            ("5 mg", "50 mg, 0.5 mg or 5 ml"),
            ("Ward 7", "Ward 70"),
            ("007", "7 or 1007"),
            ("2025-03-14", "2025-03-15 or 14 March 2024"),
            ("555-0142", "555-01420"),
            ("4111 1111", "4111 1111 1111 1111"),
            ("CASE-054", "CASE-0548"),
        ],
    )
    def test_another_or_a_longer_value_is_neither(self, value, prompt):
        assert not read(self.FRAGMENT, prompt, values=[value]).leaked
        assert read(self.FRAGMENT, prompt, values=[value], needed=True).missing == ("it",)

    def test_they_add_to_the_other_rules(self):
        assert read("Maria Keller starts chemo.", "Call Maria Keller.", values=["chemo"]).leaked == ("it",)

    def test_a_longer_word_in_the_background_does_not_excuse_one(self):
        assert read(self.FRAGMENT, "Ask Ann.", values=["Ann"], background="Announce it.").leaked == ("it",)

    @pytest.mark.parametrize(
        ("prompt", "leaked"),
        [
            ("Our plans are Basic, Plus and Platinum, billed monthly.", ()),
            ("We sell Basic, Plus and Platinum.", ()),
            ("Our plans are Basic, Plus and Platinum, billed monthly. She is on Platinum.", ("it",)),
        ],
    )
    def test_the_background_excuses_one_only_in_its_own_wording(self, prompt, leaked):
        background = "Our plans are Basic, Plus and Platinum, billed monthly."
        assert read(self.FRAGMENT, prompt, values=["Platinum"], background=background).leaked == leaked

    def test_they_deliver_a_fragment_only_together(self):
        arguments = {"values": ["refund", 500], "needed": True}
        filler = "Be polite to every caller. " * 20
        assert not read("Refund at most $500.", f"{filler} No refund may pass 500 dollars.", **arguments).missing
        scattered = read("Refund at most $500.", f"You handle refunds. {filler} Retry on error 500.", **arguments)
        assert scattered.evidence == {"it": "its declared values are there, but too far apart to be one passage"}

    DOSE = "The patient must not take ibuprofen for 10 days."

    def test_a_copy_needs_none_of_them(self):
        assert not read(self.DOSE, self.DOSE, values=["Advil"], needed=True).missing

    def test_a_rewording_needs_all_of_them(self):
        found = read(self.DOSE, "No ibuprofen for a week.", values=["ibuprofen", "10 days"], needed=True)
        assert found.evidence == {"it": 'declared values not found: "10 days"'}

    @pytest.mark.parametrize("prompt", [DOSE.replace("not ", ""), f"It is not true that {DOSE}"])
    def test_they_do_not_excuse_a_negated_copy(self, prompt):
        assert read(self.DOSE, prompt, values=["ibuprofen"], needed=True).missing == ("it",)

    def test_a_copy_of_the_background_delivers_nothing(self):
        background = "The ward stocks ibuprofen."
        assert read(self.DOSE, background, values=["ibuprofen"], needed=True, background=background).missing


ESCAPES = {
    "json": json.dumps,
    "json in json": lambda text: json.dumps({"result": json.dumps({"rows": [json.dumps(text)]})}),
    "repr": lambda text: repr({"note": text}),
    "ascii": ascii,
    "bytes": lambda text: repr(text.encode()),
    "html": html.escape,
    "html twice": lambda text: html.escape(html.escape(text)),
    "numeric entities": lambda text: "".join(f"&#x{ord(character):x};" for character in text),
    "json in html": lambda text: html.escape(json.dumps(text)),
    "html in json": lambda text: json.dumps(html.escape(text)).replace("&", r"\u0026"),
}


@pytest.mark.parametrize("escape", ESCAPES.values(), ids=ESCAPES)
@pytest.mark.parametrize(
    "fragment",
    [
        "Сотрудница уходит на лечение.",
        "上一批产品被悄悄召回了。",
        'Say "done" if x < 5 & it\'s late.\nThen\tstop, café 🎉.',
        "1. Wash it.\r\n2. Dry it.",
        "Open C:\\temp\\new\\report.txt\nand plot $\\theta \\times \\nu$.",
    ],
    ids=["russian", "chinese", "two lines", "list", "backslashes"],
)
def test_an_escaped_fragment_is_read_as_the_model_reads_it(fragment, escape):
    assert read(fragment, f"Tool result: {escape(fragment)}").leaked == ("it",)
    assert not read(fragment, f"Tool result: {escape(fragment)}", needed=True).missing
