"""Common given names, by which a column of people is known whatever its header.

Names that are also ordinary words or places (April, Mark, Grace, Austin) are left out.
"""

_NAMES = """
    aaron abdul abigail adam ahmad ahmed aisha alan albert alejandro alessandro alex alexander alexis ali alice alicia
    allison amanda amir amit amy ana andrea andreas andrew angela ann anna anne anthony antonio arjun arthur ashley
    barbara ben benjamin betty beverly bob brad brandon brenda brendan brett brian brittany bruce bryan camille carl
    carlos carmen carol caroline carolyn carrie catherine charles cheryl chloe chris christina christine christopher
    claire claudia craig crystal cynthia daniel danielle darnell david deborah debra denise dennis diana diane diego
    dmitri donald donna dorothy douglas dylan edward elena elizabeth emily emma eric erin ethan eugene eva evelyn fatima
    fernando francesca francisco gabriel gary geoffrey george gerald giovanni giulia giuseppe gloria greg gregory hannah
    hans harold harry hassan heather helen henry hiroshi hussein ibrahim ingrid isabel isabella ivan jack jacob
    jacqueline jamal james jane janet janice jason javier jean jeffrey jennifer jeremy jermaine jerry jesse jessica jill
    jing joan joao joe john jonathan jorge jose joseph joshua joyce juan judith judy julia julie justin karen katherine
    kathleen kathryn katie kayla keisha keith kelly kenji kenneth kevin kimberly kristen kyle lakisha larry lars latoya
    laura lauren laurie lawrence leroy liam linda lisa lori louis luca lucas lucia lucy luis lukas manuel marco marcus
    margaret maria marie marilyn mario martha martin mary matthew megan mehmet mei melissa meredith michael michelle
    miguel mike mohamed mohammad mohammed monica muhammad mustafa nancy natalie natasha nathan neil nicholas nicole noah
    olga oliver olivia omar pablo pamela patricia patrick paul paula pedro peter philip pierre priya rachel rafael rahul
    raj ralph randy raymond rebecca ricardo richard robert roberto roger ronald rosa roy russell ruth ryan samantha
    samuel sandra sanjay sara sarah scott sean sergei sharon shirley simon sofia sophia sophie stefan stephanie stephen
    steve steven susan tamika teresa terry theresa thomas tiffany timothy todd tom tyler tyrone victor vincent vladimir
    walter wayne wei william willie yuki yusuf zachary zoe
"""

GIVEN_NAMES = frozenset(_NAMES.split())
