"""The apps that can be listened to. Imports nothing heavy: the command line and the sidebar read it."""

from dataclasses import dataclass

EVERY_ADDRESS = "0.0.0.0"
LAST_PORT = 65_535
RECORDING_SUFFIX = ".recording"

WEBCAM = "webcam"
WEBCAM_SAMPLES, WEBCAM_FAULT = "samples", "fault.txt"  # what its process writes


@dataclass(frozen=True)
class App:
    label: str
    port: int
    """Where its packets usually arrive."""
    advice: str
    """What to check in the app when nothing arrives."""
    needs_hello: bool = False
    """Whether it waits to be asked, so that the phone's address is needed."""


APPS = {
    "live_link_face": App("Live Link Face", 11111, "Use the app's Live Link (ARKit) mode, with Live on."),
    "ifacialmocap": App("iFacialMocap or Facemotion3d", 49983, "Give the phone's address, which the app shows.", True),
    "vtube_studio": App("VTube Studio", 11125, "Turn on 3rd Party PC Clients, and give the phone's address.", True),
    "vmc": App("VMC", 39539, "Turn on the program's VMC sender."),
    "face_cap": App("Face Cap", 9000, "Connect in the app's live mode."),
}


def checklist(protocol: str) -> list[str]:
    """For the user: what to check when nothing arrives."""
    return [
        APPS[protocol].advice,
        "Put both devices on one network, with no VPN, and let the app use the local network.",
        "Let this program through the firewall.",
    ]
