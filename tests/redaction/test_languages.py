"""What patterns find beyond English and Chinese, and the values that look the same in every language."""

import re

import pytest

from memveil import Redactor

PATTERNS = Redactor(entity_model=None, ollama=False)
MARKED = r"""
Mein Passwort ist ⟦SECRET:Sommer2024!⟧
Das WLAN-Passwort für Gäste lautet ⟦SECRET:sonnenblume⟧ und gilt bis morgen
Ich habe das Kennwort auf ⟦SECRET:Tr0mmel#9⟧ geändert
Meine PIN ist ⟦SECRET:4821⟧
Meine Kontonummer lautet ⟦BANK_ACCOUNT:0532013000⟧
Ich bin am ⟦BIRTH_DATE:3. März 1985⟧ geboren
Ausweisnummer: ⟦GOVERNMENT_ID:L01X00T47⟧
Hier: ⟦GOVERNMENT_ID:86 095 742 719⟧
Mi contraseña del correo es ⟦SECRET:Girasol_77⟧
Nací el ⟦BIRTH_DATE:12 de mayo de 1990⟧
Mi número de cuenta es ⟦BANK_ACCOUNT:2100 0418 45 0200051332⟧
Aquí va: ⟦GOVERNMENT_ID:12345678Z⟧ y ⟦GOVERNMENT_ID:X1234567L⟧
Mon mot de passe, c'est ⟦SECRET:Été2024$⟧
Mon mot de passe est « ⟦SECRET:petit chat gris⟧ »
Je suis née le ⟦BIRTH_DATE:1er août 1979⟧
Voici ⟦GOVERNMENT_ID:2 95 10 99 126 111 93⟧
La mia password è ⟦SECRET:Tramonto88⟧
Sono nato a Bari il ⟦BIRTH_DATE:4 luglio 1966⟧
Ecco ⟦GOVERNMENT_ID:RCCMNL83S18D969H⟧
Minha senha é ⟦SECRET:praia2025⟧
Segue ⟦GOVERNMENT_ID:390.533.447-05⟧
Moje hasło to ⟦SECRET:Żubr1234⟧
Urodziłam się ⟦BIRTH_DATE:7 lutego 1992⟧
Proszę: ⟦GOVERNMENT_ID:44051401359⟧
Numer konta to ⟦BANK_ACCOUNT:61 1090 1014 0000 0712 1981 2874⟧
Мой пароль от почты ⟦SECRET:Zima2024!⟧
ПАРОЛЬ: ⟦SECRET:ромашка⟧
Мой паспорт ⟦GOVERNMENT_ID:45 10 123456⟧
Паспорт: серия ⟦GOVERNMENT_ID:4510 номер 123456⟧
Вот ⟦GOVERNMENT_ID:112-233-445 95⟧
Я родилась ⟦BIRTH_DATE:5 марта 1988⟧ года
Пин-код от карты ⟦SECRET:7391⟧
パスワードは⟦SECRET:Sakura2024⟧です
暗証番号は⟦SECRET:5820⟧です
口座番号は⟦BANK_ACCOUNT:1234567⟧です
マイナンバーは⟦GOVERNMENT_ID:621498320257⟧です
生年月日は⟦BIRTH_DATE:平成2年4月1日⟧です
제 비밀번호는 ⟦SECRET:haneul!23⟧입니다
계좌번호는 ⟦BANK_ACCOUNT:110-123-456789⟧입니다
여기요 ⟦GOVERNMENT_ID:971013-2019902⟧
생일은 ⟦BIRTH_DATE:1993년 6월 2일⟧이에요
मेरा पासवर्ड ⟦SECRET:Dilli@123⟧ है
मेरा आधार नंबर ⟦GOVERNMENT_ID:234123412346⟧ है
My Aadhaar card number is ⟦GOVERNMENT_ID:8641 5023 9777⟧.
Here it is: ⟦GOVERNMENT_ID:2341 2341 2346⟧
File "/Users/⟦PERSON:anke.brandt⟧/code/app.py", line 12
cd /home/⟦PERSON:jmorales⟧ and look
at file:///C:/Users/⟦PERSON:sunita⟧/AppData/main.js:40
It is in c:\users\⟦PERSON:Li Wen⟧\Desktop
{"path": "C:\\Users\\⟦PERSON:tomasz⟧\\notes.txt"}
/mnt/c/Users/⟦PERSON:王芳⟧/文档
at ⟦COORDINATES:37.774929, -122.419416⟧
GPS ⟦COORDINATES:4.711 -74.072⟧
It is ⟦COORDINATES:48°51'29.6"N 2°17'40.2"E⟧, roughly
⟦COORDINATES:51.5014° N, 0.1419° W⟧
{"lat": "⟦COORDINATES:52.5163⟧", "lng": "⟦COORDINATES:13.3777⟧"}
https://maps.example/@⟦COORDINATES:35.6586,139.7454⟧,17z
我的坐标是⟦COORDINATES:116.397,39.908⟧
My licence plate is ⟦PLATE:7ABC123⟧, can I park?
The van, ⟦PLATE:LB68 XKP⟧, was towed
number plate ⟦PLATE:kx19 dfe⟧ please
Mein Kennzeichen ist ⟦PLATE:M-AB 1234⟧.
La matrícula es ⟦PLATE:4821 KLM⟧
我的车⟦PLATE:粤B·7K329⟧被拖走了
제 차는 ⟦PLATE:123가 4567⟧입니다
Login from ⟦IP:5.9.10.113⟧ failed
password = ⟦SECRET:sunshine⟧
log in (my password: ⟦SECRET:supersecret⟧)
connect(user="bo", password=⟦SECRET:hunter2⟧)
"""


@pytest.mark.parametrize("marked", MARKED.strip().splitlines())
def test_the_value_goes_and_nothing_else(marked):
    text = shown = re.sub(r"⟦\w+:|⟧", "", marked)
    for span in reversed(PATTERNS.find(text)):
        shown = f"{shown[: span.start]}⟦{span.type}:{text[span.start : span.end]}⟧{shown[span.end :]}"
    assert shown == marked


@pytest.mark.parametrize("text", ["2341 2341 2340", "390.533.447-06", "12345678A", "RCCMNL83S18D969A", "44051401358"])
def test_with_a_wrong_check_digit_and_no_label_it_is_no_id(text):
    assert "GOVERNMENT_ID" not in PATTERNS.redact(f"Here: {text}").text
