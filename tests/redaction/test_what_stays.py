import pytest

from memveil import Redactor

HARMLESS = """
request 550e8400-e29b-41d4-a716-446655440000 failed
12345678-1234-5678-1234-567812345678
commit 4111111111111111abcdef0123456789abcdef01 and a1b2c3d
at 2026-03-02T09:15:30.123456+08:00, or 1772442930, or 1772442930123
2026-03-02 09:15:30 to 02.03.2026
20260302091530
pi is 3.141592653589793 and p is 0.4111111111111111
upgrade to version 10.2.1.4, or v2.10.0.1
Chrome/120.0.0.0 and numpy==1.26.4.1
固件版本3.1.0.27有问题
listen on 127.0.0.1 or 0.0.0.0 with mask 255.255.255.0
std::vector and a[1::2] at 12:30:45
order number 4111111111111111 has shipped
Order #112-4567890-1234567, invoice INV-2026-000123
Refund order 412-4839201-7745016
Where is 412-4839201-7745016?
I use 1Password as my password manager
I tried Windows11 and it asks for a password
我是金卡会员，顺丰太贵了
tracking 1Z999AA10123456784
订单号13812345678901234还没发货
快递单号是75312345678901
ISBN 978-0-306-40615-7, or 0-306-40615-2
it costs $1,234,567.89, or 1 250 000 euros, or ¥13800000
the years 2019-2023, pages 120-135, 10 20 30 40 50
my account balance is 1250000
call me at 5 or in 10-15 minutes
the meeting is on 3 March 2026
db-2026-03-02.eu-west-1.example.com and backup20260302.example.org
api_key = "YOUR_API_KEY"
OPENAI_API_KEY=sk-xxxxxxxxxxxxxxxxxxxxxxxx
Authorization: Bearer <token>
password: ${DB_PASSWORD}
token = os.environ["TOKEN"]
{"max_tokens": 4096, "token_count": 12, "password": null}
AKIAIOSFODNN7EXAMPLE
I forgot my password, how do I reset it?
My password is too weak.
my password is not working
The password is incorrect
The password is case-sensitive and expires monthly.
my password was stolen last week
my password is expired
A good password is long and random.
The password is 12 characters long.
Which password manager is best?
I never got the verification code
error code 4040
我忘记密码了，密码是不是必须8位？
密码是多少
验证码收不到
git@github.com:acme/shop.git and logo@2x.png
I work at example.com
look at the dot com boom
I take Lisinopril, Zoloft and metformin.
She was prescribed Xarelto 20 mg.
I had a Caesar salad and Eggs Benedict with Earl Grey.
Try the Pomodoro technique or the Feynman method.
He has Parkinson's disease.
Explain Bayes' theorem and Dijkstra's algorithm.
Our Jenkins build deploys to Kafka.
I bought Calvin Klein jeans and a Tesla.
Will you mark the bill as paid in May?
Hope this helps. Please grant access to the rose garden.
I live in Berlin, Germany.
Take the 2 lane road for 5 miles, a 10 minute drive.
I run Windows 11 on 2 laptops in Room 12.
my friend recommended it, and my boss agrees
我很高兴，马上就方便了，周末去看黄金首饰
王者荣耀和张家界都不错
宫保鸡丁、东坡肉和麻婆豆腐
布洛芬和阿莫西林能一起吃吗
我住在上海浦东，坐地铁2号线
小米和小红书
我老板叫我找人
const token = await getToken();
look at example dot com
I have a Roth IRA
http://localhost:8080/users/@me
name, password and a short note
fine, thanks
2019, 2020, 2021, 2022
陈述事实，任何人都有权利
self.password = password
conn = connect(user=user, password=password)
login(name, password=db_password)
this.token = token;
const password = req.body.password;
password = getpass("Password: ")
if password == stored_hash:
user = User(password=form["password"])
$this->password = $password;
{ username: username, password: password }
We moved Rails from 7.0.8.4 to 7.1.3.4 today
It broke with Nokogiri 1.13.10.2
systemctl restart wg-quick@wg0.service openvpn@client.timer
npm i left-pad@1.3.0-beta.rc and aes256-gcm@openssh.com
My IMEI is 356938035643809
the box says 490154203237518
cd /home/ubuntu/app, /Users/Shared or C:\\Users\\Public
see https://example.com/home/about and GET /users/profile
loss went 0.4312, 0.3987 and the weights are [12.5012, 33.1209, 41.0021]
my plate is full, and the plate is 28cm wide
Mein Passwort ist abgelaufen.
Das Passwort ist leider zu kurz
Meine Bestellnummer ist 4111111111111111
Mi contraseña es demasiado débil
Mon mot de passe est expiré
La mia password è scaduta
Minha senha é muito fraca
Moje hasło jest za krótkie
Я забыл пароль от почты
パスワードは忘れました
비밀번호를 잊어버렸어요
Der Termin ist am 3. März 2026
"""


@pytest.fixture(scope="module")
def redactor():
    return Redactor(ollama=False)


@pytest.mark.parametrize("text", HARMLESS.strip().splitlines())
def test_harmless_text_is_untouched(redactor, text):
    assert redactor.redact(text).text == text
