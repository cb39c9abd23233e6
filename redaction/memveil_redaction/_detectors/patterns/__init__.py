"""The first tier: what a pattern, a checksum or a nearby word gives away. Every pattern runs in linear time."""

from memveil_redaction._detectors.patterns.addresses import StreetAddresses
from memveil_redaction._detectors.patterns.birth_dates import BirthDates
from memveil_redaction._detectors.patterns.chinese_addresses import ChineseAddresses
from memveil_redaction._detectors.patterns.chinese_names import ChineseNames
from memveil_redaction._detectors.patterns.columns import Columns
from memveil_redaction._detectors.patterns.coordinates import Coordinates
from memveil_redaction._detectors.patterns.emails import Emails
from memveil_redaction._detectors.patterns.home_folders import HomeFolders
from memveil_redaction._detectors.patterns.ibans import Ibans
from memveil_redaction._detectors.patterns.ips import IpAddresses
from memveil_redaction._detectors.patterns.keys import Keys
from memveil_redaction._detectors.patterns.lettered_ids import LetteredIds
from memveil_redaction._detectors.patterns.names import IntroducedNames
from memveil_redaction._detectors.patterns.national_ids import NationalIds
from memveil_redaction._detectors.patterns.numbers import Numbers
from memveil_redaction._detectors.patterns.passwords import Passwords
from memveil_redaction._detectors.patterns.plates import Plates
from memveil_redaction._span import Detector

NAME_RULES: tuple[Detector, ...] = (IntroducedNames(), ChineseNames())  # they only guess
PATTERNS: tuple[Detector, ...] = (
    Keys(),
    Passwords(),
    Columns(),
    Ibans(),
    LetteredIds(),
    Numbers(),
    NationalIds(),
    Emails(),
    IpAddresses(),
    BirthDates(),
    Coordinates(),
    Plates(),
    HomeFolders(),
    StreetAddresses(),
    ChineseAddresses(),
    *NAME_RULES,
)
