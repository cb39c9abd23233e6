"""Each line is a text with its values marked ⟦so⟧. All of a value must go, as that type, and nothing else."""

import re

import pytest
from stdnum import iban, numdb

from memveil import Redactor

CASES = {
    "CARD": """
        pay with ⟦4111 1111 1111 1111⟧ please
        ⟦4111-1111-1111-1111⟧
        use ⟦4111.1111.1111.1111⟧.
        ⟦41 11 11 11 11 11 11 11⟧
        ⟦4111/1111/1111/1111⟧
        ⟦4111_1111_1111_1111⟧
        ⟦4111  1111  1111  1111⟧
        ⟦4111 - 1111 - 1111 - 1111⟧
        ⟦4111\u00a01111\u00a01111\u00a01111⟧
        ⟦4111\u200b1111\u200b1111\u200b1111⟧
        ⟦4111111111111111⟧exp 12/27
        ⟦4111 1111 1111 1111⟧ 12/27
        ⟦4111111111111111⟧,⟦5555555555554444⟧
        ⟦4111 1111 1111 1111⟧ ⟦5555 5555 5555 4444⟧
        ⟦3782 822463 10005⟧
        ⟦2223003122003222⟧
        转到⟦6212262201023557228⟧里
        卡号⟦６２１２ ２６２２ ０１０２ ３５５７ ２２８⟧
        my card number is ⟦1234 5678 9012 3456⟧
        银行卡是⟦6222021234567890123⟧
        {"cardNumber": ⟦4111111111111112⟧}
        ⟦4532 1111 2222 3333⟧ is my card number
        ⟦4111, 1111, 1111, 1111⟧
        招行 ⟦6214 8301 2345 6789⟧
        I paid for my order with ⟦4111111111111111⟧
    """,
    "BANK_ACCOUNT": """
        ⟦DE89 3704 0044 0532 0130 00⟧ is mine
        ⟦de89370400440532013000⟧thanks
        ⟦BE68 5390 0754 7034⟧ from now
        ⟦GB82-WEST-1234-5698-7654-32⟧
        汇到⟦FR1420041010050500013M02606⟧谢谢
        IBAN: ⟦DE00 3704 0044 0532 0130 00⟧
        account number ⟦12345678⟧, sort code ⟦20-00-00⟧
        routing number is ⟦021000021⟧
        对公账号⟦11001085400059611337⟧
        ⟦1BoatSLRHtKNngkdXEeobR76b53LETtpyT⟧
    """,
    "GOVERNMENT_ID": """
        这是⟦11010519491231002X⟧请查
        ⟦110105 19491231 002x⟧
        身份证号⟦110105491231002⟧
        护照⟦E12345678⟧过期了
        ⟦EA1234567⟧
        ⟦536-90-4399⟧
        ssn ⟦536904399⟧
        my social is ⟦536 90 4399⟧
        driver's licence: ⟦D123-456-789-012⟧
        my driving licence number is ⟦MORGA657054SM9IJ⟧
        ⟦AB 12 34 56 C⟧
        NI number ⟦qq123456c⟧
        ⟦401 023 2137⟧
        NHS no. ⟦9434765919⟧
        passport no ⟦C01X00T47⟧
        ⟦533380006⟧ is my passport number
        my passport number, in case you need it, is ⟦X4829105⟧
        my ID is ⟦88213345⟧
        ID: ⟦A123456(7)⟧
        {"passport_number": "⟦533380006⟧"}
    """,
    "BIRTH_DATE": """
        I was born on ⟦3 March 1988⟧.
        ⟦1990-05-03⟧ is my birthday
        DOB: ⟦1988-03-03⟧
        my birthday is ⟦March 3rd, 1988⟧
        {"date_of_birth": "⟦03/03/1988⟧"}
        我的生日是⟦1988年3月3日⟧
        我是⟦1988年3月⟧出生的
    """,
    "PHONE": """
        打⟦13812345678⟧找我
        ⟦１３８－１２３４－５６７８⟧
        ⟦+86 138 1234 5678⟧
        ⟦13812345678⟧ ⟦13912345678⟧
        座机⟦010-62345678转123⟧
        ⟦(415) 555-0132⟧
        ⟦415.555.0132⟧
        ⟦415-555-0132 x12⟧
        ⟦+44 (0)20 7946 0958⟧
        ⟦07911 123456⟧
        ⟦06 12 34 56 78⟧
        ⟦030/12345678⟧
        ⟦0049 30 1234567⟧
        ⟦+5511987654321⟧
        ⟦98765 43210⟧
        ⟦090-1234-5678⟧
        ⟦(11) 98765-4321⟧
        call me on ⟦612 345 678⟧
        tel:⟦5550132⟧
        电话⟦一三八一二三四五六七八⟧
    """,
    "EMAIL": """
        <⟦first.last+tag@mail.example.co.uk⟧>.
        邮箱是⟦zhang_w@163.com⟧请查收
        ⟦ｋｉｍ＠ｅｘａｍｐｌｅ．ｃｏｍ⟧
        https://example.com/?to=⟦kim%40example.com⟧&x=1
        ⟦kim\u200b@exam\u00adple.com⟧
        it is ⟦kim dot lee at example dot com⟧ now
        ⟦kim [at] example [dot] org⟧
        ⟦kim(at)example.com⟧
        my email is ⟦kim at example.com⟧
        邮箱是⟦zhangsan#163.com⟧
        ⟦kim@gmail,com⟧
        ⟦kim @ example.com⟧
        ⟦12345678艾特qq点com⟧
        ⟦josé@exämple.de⟧
        ⟦o'neil@example.ie⟧
    """,
    "IP": """
        from ⟦203.0.113.9⟧:8080
        服务器⟦198.51.100.23⟧挂了
        ⟦2001:db8::8a2e:370:7334⟧
        [⟦2001:0db8:0000:0000:0000:ff00:0042:8329⟧]:443
        ip:⟦2001:db8::1⟧
        update the IP to ⟦203.0.113.9⟧.
    """,
    "SECRET": """
        my password is ⟦hunter2⟧.
        I've been typing ⟦Sunflower!92⟧ and it keeps saying wrong password
        I tried ⟦Hunter2024!⟧ but the password doesn't work
        forgot my password, is it still ⟦blue77sky⟧
        我支付密码是不是⟦886421⟧啊，忘了
        密码输的⟦abc12345⟧登不上
        My password is ⟦sunshine⟧
        my password is ⟦sunshine⟧ and I can't log in
        the wifi password for the office is ⟦Tr0ub4dor&3⟧, thanks
        my password is ⟦correct horse battery staple⟧
        password is "⟦open the door⟧"
        my password's ⟦letmein⟧
        pwd: ⟦s3cr3t!⟧
        I changed my password to ⟦Winter2026!⟧ yesterday
        I changed my password from ⟦oldpass1⟧ to ⟦newpass2⟧
        login admin, password ⟦qwerty123⟧
        ⟦Xk9#mP2q⟧ is my password
        my password is ⟦Blessed⟧
        我的密码是⟦abc123456⟧，帮我看看
        密码：⟦Qw!2#er4⟧
        支付密码改成了⟦886622⟧
        wifi密码⟦88888888⟧
        密码是⟦芝麻开门⟧
        my PIN is ⟦4821⟧
        the verification code is ⟦482 913⟧
        ⟦482913⟧ is your login code
        cvv ⟦123⟧
        验证码是⟦482913⟧，五分钟内有效
        ⟦sk-proj-Ab3dEf6hIj9kLm2nOp5qRs8tUv⟧
        key ⟦AKIAQ3EGRZ7XK2M4PL5N⟧
        用⟦ghp_aB3dE6gH9jK2mN5pQ8sT1vW4yZ7bC0eF3hI6⟧推送
        ⟦eyJhbGciOiJIUzI1NiJ9.eyJzdWIiOiIxIn0.c2lnbmF0dXJl⟧
        Authorization: Bearer ⟦9f8e7d6c5b4a39281706⟧
        Authorization: Basic ⟦a2ltOnNlY3JldA==⟧
        postgres://app:⟦p@ss:w0rd⟧@db.internal:5432/shop
        https://example.com/cb?access_token=⟦a1b2c3d4⟧&page=2
        {"password": "⟦two words⟧", "retries": 3}
        {"db": {"clientSecret": "⟦a\\"b⟧"}}
        config["password"] = "⟦Hunter22!⟧"
        {"name":"DB_PASSWORD","value":"⟦hunter2x⟧"}
        - name: DB_PASSWORD\n  value: ⟦hunter2x⟧
        <add key="ApiKey" value="⟦a8f7d6s5a4f3d2s1⟧"/>
        define('DB_PASSWORD', '⟦wp9pass⟧');
        user.setPassword("⟦Hunter22⟧")
        CREATE USER app IDENTIFIED BY '⟦Hunter22⟧';
        ALTER USER app WITH PASSWORD '⟦Hunter22⟧';
        password: |\n  ⟦multi99line⟧
        {"密码":"⟦我爱你中国⟧"}
        docker login -u app -p ⟦Zx81kqpw⟧
        | user | password |\n|---|---|\n| root | ⟦Hunter22!⟧ |
        user,password\nroot,"⟦a,b⟧"\nadmin,⟦dragon⟧
        user: root pass: ⟦qwerty12⟧
        login admin / ⟦P@ssw0rd123⟧
        username root password ⟦dragon⟧
        recovery codes: ⟦8f3k-29dk⟧, ⟦a9d2-kk31⟧
        账密：root/⟦Aa123456⟧
        seed phrase: ⟦legal winner thank year wave sausage worth useful legal winner thank yellow⟧
        postgres://app:⟦p@ss/w0rd⟧@db.internal/app
        DB_PASSWORD=⟦swordfish⟧
        export STRIPE_KEY="⟦abcd1234efgh⟧"
        aws_secret_access_key = ⟦wJalrXUtnFEMI/K7MDENG/bPxRfiCYzq81KEY⟧
        db:\n  api_key: ⟦abcdefgh⟧\n  port: 5432
        curl -u admin:⟦s3cret⟧ https://example.com
        ⟦-----BEGIN RSA PRIVATE KEY-----\nMIIEowIBAAKCAQEAtz7x\n-----END RSA PRIVATE KEY-----⟧ ok
        ⟦-----BEGIN OPENSSH PRIVATE KEY-----\nb3BlbnNzaC1rZXktdjEAAAAA⟧ (cut)
    """,
    "PERSON": """
        Ask ⟦Ingrid Halvorsen⟧ about it; ⟦Ingrid⟧ knows.
        i met ⟦sarah johnson⟧ at the gym
        my name is ⟦oluwaseun adeyemi⟧ and i need help
        ⟦José Álvarez⟧ and ⟦Zoë O'Brien⟧ are coming.
        Ask ⟦Jose\u0301 A\u0301lvarez⟧.
        ⟦Nguyễn Thị Hương⟧ signed it.
        ⟦Priya Ramaswamy⟧'s laptop is broken.
        Dr. ⟦Okafor⟧ will see ⟦Wei Zhang⟧.
        Send it to ⟦Pieter van der Berg⟧.
        ⟦John F. Miller⟧ called.
        Please ask ⟦JOHN SMITH⟧ to sign.
        Call me ⟦Will⟧
        Did ⟦Maria⟧ test it?
        {"first_name": "⟦kim⟧", "plan": "basic"}
        我同事⟦王建国⟧明天请假，⟦建国⟧说他发烧了
        ⟦欧阳文静⟧是我们的新会计
        请把合同发给⟦Kevin Brown⟧确认
        ⟦小李⟧和⟦王经理⟧都同意了
        ⟦陳雅婷⟧昨天沒來
        ⟦邹卫东⟧，男，汉族，本科学历。
        ⟦沈若岚⟧女士：中国国籍，无境外永久居留权。
        ⟦于明⟧女士，高级会计师
        ⟦和建生⟧先生：现任董事
        我女儿叫⟦朵朵⟧
        hey its ⟦priya⟧ from accounting
        我导师是⟦玛丽亚·冈萨雷斯⟧
    """,
    "ADDRESS": """
        I live at ⟦221B Baker Street, London NW1 6XE⟧. It is nice.
        Ship to ⟦1600 Pine Ridge Drive, Apt 4B, Austin, TX 78701⟧ by Friday
        ⟦Flat 3, 27 Elm Road, Leeds LS6 2AB⟧
        ⟦350 5th Ave NW #1200, Seattle, WA 98101-1234⟧
        i'm at ⟦42 wallaby street apt 7⟧ now
        ⟦Lindenstraße 12a, 10969 Berlin⟧
        ⟦12 rue de la Paix, 75002 Paris⟧
        ⟦Calle Mayor 5, 3º B, 28013 Madrid⟧
        ⟦Via Roma 10, 00184 Roma⟧
        ⟦Keizersgracht 123, 1015 CJ Amsterdam⟧
        ⟦PO Box 1234, Reno, NV 89501⟧
        我住在⟦北京市朝阳区建国路88号3号楼2单元501室⟧，谢谢
        we moved to ⟦88 Broadway⟧
        送到⟦万科城市之光5-2-1801⟧
        送到⟦阳光花园5栋1203⟧就行
        地址：⟦台北市大安區忠孝東路四段100號5樓⟧
    """,
}


@pytest.fixture(scope="module")
def redactor():
    return Redactor(ollama=False)


def rows():
    return [(type_, line.strip(" \n")) for type_, lines in CASES.items() for line in lines.split("\n" + " " * 8)[1:]]


@pytest.mark.parametrize(("type_", "marked"), rows())
def test_a_value_goes_whole(redactor, type_, marked):
    text = re.sub("[⟦⟧]", "", marked)
    found = [(span.type, text[span.start : span.end]) for span in redactor.find(text)]
    assert found == [(type_, value) for value in re.findall("⟦(.*?)⟧", marked, re.DOTALL)]


@pytest.mark.parametrize("country", [entry[1] for entry in numdb.get("iban").prefixes])
def test_an_iban_of_every_registry_country(redactor, country):
    shape = numdb.get("iban").info(country)[0][1]["bban"]
    account = "".join(("K" if kind == "a" else "7") * int(size) for size, kind in re.findall(r"(\d+)!(.)", shape))
    number = iban.format(country + iban.calc_check_digits(f"{country}00{account}") + account)
    assert redactor.redact(f"to {number.lower()} then").text == "to [BANK_ACCOUNT] then"


@pytest.mark.parametrize("name", ["password", "db.password", "passwort", "密码"])
def test_a_password_in_an_element_goes_and_its_tags_stay(redactor, name):
    assert redactor.redact(f"<a><{name}>hunter2</{name}></a>").text == f"<a><{name}>[SECRET]</{name}></a>"
