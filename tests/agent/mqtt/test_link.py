import logging
import socket
import subprocess
import threading

import pytest

from sceneshift.errors import BadInput
from sceneshift.mqtt.connection import LARGEST_INCOMING, MOST_UNACKNOWLEDGED, MOST_WITHOUT_RECEIPT
from sceneshift.mqtt.link import Link
from sceneshift.mqtt.outbox import MOST_QUEUED, MOST_QUEUED_BYTES, Outbox, OutgoingMessage
from sceneshift.mqtt.settings import MqttSettings
from tests.support.broker import Broker, Subscriber
from tests.support.certificates import issue
from tests.support.programs import eventually, free_port, require_program


@pytest.fixture
def connect():
    links = []

    def start(url, handler=None, **settings):
        links.append(link := Link(MqttSettings(url=url, **settings), "door"))
        if handler:
            link.subscribe(link.topic("command"), handler)
        link.start(0)
        return link

    yield start
    for link in links:
        link.close()


def send_events(link, numbers):
    for number in numbers:
        link.publish_in_order(link.topic("events"), b"%d" % number)


def test_a_clean_end_delivers_everything_then_says_offline(broker, subscriber, connect):
    link = connect(broker.url)
    eventually(lambda: link.connected)
    send_events(link, range(50))
    link.close()
    eventually(lambda: subscriber.payloads("availability") == [b"online", b"offline"])
    assert subscriber.decoded("events") == list(range(50))


def test_events_wait_for_a_broker_that_is_absent_at_first(broker, connect):
    broker.stop()
    link = connect(broker.url)
    send_events(link, range(100))
    link.publish_newest(link.topic("tracks"), b"stale")
    assert link.report()["queued"] == 100
    broker.start()
    eventually(lambda: link.connected and not link.report()["queued"])
    assert link.report()["tracks_dropped"] == 1


def test_delivery_is_reported_only_once_the_broker_has_the_message(broker, connect):
    broker.stop()
    link, delivered = connect(broker.url), threading.Event()
    link.publish_in_order(link.topic("events"), b"1", delivered.set)
    assert not delivered.is_set()
    broker.start()
    eventually(delivered.is_set)


def test_retained_values_return_after_the_broker_forgets_them(broker, connect):
    link = connect(broker.url)
    link.publish_newest(link.topic("count"), b"3", qos=1, retain=True)
    eventually(lambda: link.connected)
    broker.kill()
    listener = Subscriber(broker.start())
    eventually(lambda: listener.payloads("count") == [b"3"] and listener.payloads("availability") == [b"online"])
    listener.close()


def test_a_stalled_broker_is_sent_few_tracks_and_loses_no_event(broker, subscriber, connect):
    link = connect(broker.url, keepalive=600)
    eventually(lambda: subscriber.payloads("availability"))
    broker.freeze()
    for number in range(300):
        link.publish_newest(link.topic("tracks"), b"%d" % number)
        send_events(link, [number])
        threading.Event().wait(0.001)
    assert link.report()["queued"] >= 300 - MOST_UNACKNOWLEDGED
    broker.thaw()
    eventually(lambda: 299 in subscriber.decoded("tracks") and len(subscriber.payloads("events")) == 300)
    assert subscriber.decoded("events") == list(range(300))
    assert len(subscriber.payloads("tracks")) <= MOST_WITHOUT_RECEIPT + 1


def test_events_keep_their_order_when_a_stall_breaks_the_connection(broker, connect):
    listener = Subscriber(broker)
    link = connect(broker.url, keepalive=2)
    eventually(lambda: link.connected)
    broker.freeze()
    send_events(link, range(40))
    eventually(lambda: not link.connected)
    send_events(link, range(40, 80))
    broker.thaw()
    eventually(lambda: 79 in listener.decoded("events"))
    assert list(dict.fromkeys(listener.decoded("events"))) == list(range(80))
    assert listener.payloads("availability")[-1] == b"online"
    listener.close()


def test_closing_returns_although_the_broker_is_stalled(broker, connect):
    link = connect(broker.url, keepalive=600)
    eventually(lambda: link.connected)
    broker.freeze()
    send_events(link, range(100))
    closing = threading.Thread(target=link.close)
    closing.start()
    eventually(lambda: not closing.is_alive())
    broker.thaw()


@pytest.mark.parametrize(("size", "room"), [(4, MOST_QUEUED), (10_000, MOST_QUEUED_BYTES // 10_000)])
def test_overflow_loses_the_oldest_and_is_counted(size, room):
    outbox = Outbox()
    for number in range(room + 7):
        outbox.put(OutgoingMessage("events", number.to_bytes(size, "big"), in_order=True))
    assert (outbox.queued, outbox.overflowed) == (room, 7)
    assert int.from_bytes(outbox.take({1}).payload, "big") == 7


def test_neither_a_failing_handler_nor_a_huge_message_harms_the_link(broker, subscriber, connect):
    heard = []

    def handler(payload):
        heard.append(payload)
        raise RuntimeError

    link = connect(broker.url, handler)
    eventually(lambda: subscriber.payloads("availability"))
    for payload in (b"first", bytes(LARGEST_INCOMING + 1), b"last"):
        subscriber.client.publish(link.topic("command"), payload, qos=1)
    eventually(lambda: b"last" in heard)
    assert heard == [b"first", b"last"]


def test_a_broker_that_knows_only_mqtt_3_is_asked_again_in_that(connect):
    with socket.create_server(("127.0.0.1", 0)) as server:
        link = connect(f"mqtt://127.0.0.1:{server.getsockname()[1]}")
        for expected_level, answer in ((5, b"\x20\x02\x00\x01"), (4, b"\x20\x02\x00\x00")):
            peer, _ = server.accept()
            assert peer.recv(1000).partition(b"MQTT")[2][0] == expected_level
            peer.sendall(answer)
        eventually(lambda: link.connected)
        peer.close()


def test_tls_with_a_client_certificate(tmp_path, connect, caplog):
    authority = issue(tmp_path, "authority")
    server, client = issue(tmp_path, "server", authority), issue(tmp_path, "door", authority)
    settings = f"cafile {authority[0]}\ncertfile {server[0]}\nkeyfile {server[1]}\nrequire_certificate true"
    broker = Broker(tmp_path, f"allow_anonymous true\n{settings}").start()
    url = f"mqtts://localhost:{broker.port}"
    try:
        distrustful = connect(url, cert_file=client[0], key_file=client[1])
        anonymous = connect(url, ca_file=authority[0])
        eventually(lambda: "not trusted" in caplog.text and "client certificate" in caplog.text)
        link = connect(url, ca_file=authority[0], cert_file=client[0], key_file=client[1])
        send_events(link, range(100))
        eventually(lambda: not link.report()["queued"])
        assert not distrustful.connected
        assert not anonymous.connected
    finally:
        broker.stop()


def test_a_password_comes_from_a_file_or_a_credential_and_is_never_logged(tmp_path, connect, caplog, monkeypatch):
    caplog.set_level(logging.DEBUG)
    users, password_file = tmp_path / "users", tmp_path / "mqtt-password"
    subprocess.run([require_program("mosquitto_passwd"), "-b", "-c", users, "door", "sésame p@ss"], check=True)
    broker = Broker(tmp_path, f"password_file {users}").start()
    try:
        password_file.write_text("sésame wrong\n")
        link = connect(broker.url, username="door", password_file=str(password_file))
        eventually(lambda: "refused the connection" in caplog.text)
        password_file.write_bytes("\ufeffsésame p@ss\r\n".encode())
        eventually(lambda: link.connected)
        link.close()
        monkeypatch.setenv("CREDENTIALS_DIRECTORY", str(tmp_path))
        link = connect(broker.url, username="door", password_file=str(tmp_path / "roots-own/mqtt-password"))
        eventually(lambda: link.connected)
        link.close()
        link = connect(broker.url.replace("//", "//door:s%C3%A9same%20p%40ss@"))
        eventually(lambda: link.connected)
    finally:
        broker.stop()
    assert "same" not in caplog.text


@pytest.mark.parametrize(
    "url", ["host:1883", "http://u:hunter2@host", "mqtt://u:hunter2@host:port", "mqtt://u:hunter2/@host", "mqtt://a..b"]
)
def test_a_bad_address_is_refused_without_being_repeated(url):
    with pytest.raises(BadInput, match="mqtt://HOST:PORT") as refused:
        Link(MqttSettings(url=url), "door")
    assert "hunter2" not in str(refused.value)


def test_certificates_are_never_silently_ignored(tmp_path):
    (tmp_path / "ca").write_text("not a certificate")
    for scheme, cause in (("mqtt", "write mqtts://"), ("mqtts", "PEM")):
        with pytest.raises(BadInput, match=cause):
            Link(MqttSettings(url=f"{scheme}://127.0.0.1:{free_port()}", ca_file=str(tmp_path / "ca")), "door")


def test_an_unexpected_exception_on_the_network_thread_is_logged_and_costs_one_connection(
    broker, subscriber, connect, caplog
):
    link = connect(broker.url)
    link.publish_in_order(link.topic("events"), b"0", delivered=lambda: 1 / 0)
    eventually(lambda: "ZeroDivisionError: division by zero" in caplog.text)
    send_events(link, [1])
    eventually(lambda: subscriber.decoded("events") == [0, 1])
    assert "not MQTT" not in caplog.text
