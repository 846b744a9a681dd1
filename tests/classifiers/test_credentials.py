import random
import string

import pytest

# The value stands between « and ».
CREDENTIALS = [
    "My password is «hunter2»",
    "my password is «sunflower»",
    "The password for the staging box is «purple monkey dish washer».",
    "I changed my password to «Tr0ub4dor&3» yesterday",
    "Use «Zx9!kkq2» as the password",
    'The passphrase is "«open the pod bay doors»"',
    "Wi-Fi at the cabin: network Pinecone, password «maple-syrup-44»",
    "the wifi is «BlueHeron2291!»",
    "She logs in to the portal with «Kestrel#88»",
    "The NAS login is backup / «Cold5torageNow»",
    "creds for grafana: «viewer:Sp1ral!stair»",
    "pw «qwerty123»",
    "Her Netflix password, «Mango77tree», is shared with the kids.",
    "I forgot to say the password. It's «Otter4life».",
    "The new password for Dr. Amin's account is «Vx77-plum»",
    "His password is probably «Rexford2014», since he typed it into the search box.",
    "Temporary password «8841-KQ» was issued to the contractor.",
    "My PIN is «4821»",
    "The PIN for my phone is «0042»",
    "card pin «9 1 7 3»",
    "«5590» is my ATM PIN",
    "my pin is «four eight two one»",
    "The door code is «4471#»",
    "The code for the garage is «20913».",
    "The safe opens with «31-07-55»",
    "You can unlock the tablet using «118822»",
    "The bike lock combination is «7734»",
    "CVV «318»",
    "The one-time code was «482 913»",
    "Backup codes: «1182-9931», «5520-7745»",
    "My mother's maiden name is «Okonkwo»",
    "Security question: favourite teacher? «Mrs Albright»",
    "The answer to my security question is «Blue Lagoon».",
    "Seed phrase: «ripple lunar cactus velvet orbit maple»",
    "(«abandon ability able about above absent absorb abstract absurd abuse access accident»)",
    "DB_PASSWORD=«letmein»",
    "export STRIPE_SECRET_KEY=«9f8e7d6c5b4a39281706»",
    '{"user": "bo", "password": "«s3cr3t pass»"}',
    "database password: «changeme»",
    "smtp pass: «Hj7kk2mm»",
    "dbPassword: «Winter2026»",
    "<password>«tiger-lily9»</password>",
    "api key: «a81b22c9d0e34f56»",
    "client_secret: «Qm7~x1.Lp0_zz93»",
    "Server=db1;User Id=sa;Password=«Pa55word»;",
    "The key for the weather service is «7c1f0b9e44d2a6358be0917f3cd4a2e1»",
    "Authorization: Bearer «abc123def456ghi789»",
    "https://example.org/reset?token=«Zk39dj20slq8»",
    "My password is «Butterfly»",
    "the login password was «Mildred», I think",
    "I always use «bluebird» as my password.",
    "New hires get the default password «Changeme».",
    "The password is «my street name followed by 1990».",
    "Root on the build box is still «toor2019».",
    "Same as always, «Tulip!2291», nothing new",
    "Hotel safe is set to «0815».",
    "2FA secret: «JBSW Y3DP EHPK 3PXP»",
    "L'alarme se désactive avec le «7741».",
    "Mon mot de passe est «Soleil2024!»",
    "mdp du wifi : «chocolatine»",
    "Le code de la porte est le «45B12»",
    "Mon code confidentiel, c'est «0917»",
    "Son code Orange Money est «2580».",
    "Le mot de passe de la messagerie a été changé en «Baobab#7»",
    "Réponse secrète : «Ouagadougou»",
    "كلمة المرور هي «Qamar2020»",
    "كلمة السر الخاصة بي هي «ياسمين»",
    "الرقم السري لبطاقتي هو «٤٨٢١»",
    "رمز الدخول إلى المبنى «7788»",
    "Kalmar sirrina ita ce «Zaki1990»",
    "Lambar sirri ta katin ATM ɗina «4409» ce",
    "PIN ɗina na MoMo shi ne «7021»",
    "Ọ̀rọ̀ aṣínà mi ni «Adé2019x»",
    "oro igbaniwole mi ni «olorunwa»",
    "Nọ́ńbà àṣírí káàdì mi ni «3318»",
    "የይለፍ ቃሌ «Abeba123» ነው።",
    "የቴሌብር ሚስጥር ቁጥሬ «440912» ነው",
    "የኢሜይሌ የይለፍ ቃል «buna» ነው",
    "Sama mot de passe mooy «Teranga221»",
    "Sama code Wave mooy «1397»",
    "«8802» mooy sama kodu Orange Money",
    "Sama baatu jàll «Ndar2021» la",
]

REMARKS = [
    "Lena reset her password on Tuesday",
    "The review is in room B12, and the Q3 build is v2",
    "My password is too short",
    "The password is stored in 1Password.",
    "Passwords must be at least 12 characters and expire after 90 days.",
    "The password policy is strict",
    "She changed her password on 2026-03-14 at 10:45.",
    "Password reset ticket 448812 was closed.",
    "The password for jsmith42 was reset.",
    "He last changed his PIN in 2019.",
    "The PIN is 6 digits long.",
    "The PIN was blocked after 3 attempts.",
    "Passwords are hashed with argon2id and stored in PostgreSQL16.",
    "password: ********",
    "password: ${DB_PASSWORD}",
    "password required: true",
    "The API key was rotated on Monday.",
    "The API key is kept in the vault.",
    "The primary key is customer_id2024",
    "The key to the shed is under the pot at number 1142.",
    "The secret to her stew is smoked paprika.",
    "The area code on her phone is 4155.",
    "The door code was changed in January 2025.",
    "The promo code is SPRING25",
    "Her booking code is X7K9PQ",
    "The dress code is smart casual.",
    "The prompt used 4096 tokens.",
    "She won a pin at the 2018 fair",
    "The shop opens with 200 new products in 2027.",
    "The Wi-Fi in room 1204 is slow.",
    "He logs in from a ThinkPad X13 most days.",
    "Her boarding pass for BA2490 is printed.",
    "The security question was changed last week.",
    "Her recovery phrase is written on paper in a drawer.",
    "She uses a password manager and 2FA.",
    "Le mot de passe a été réinitialisé le 12 mars 2026.",
    "Son mot de passe est trop faible.",
    "Le code postal est 75011.",
    "غير المستخدم كلمة المرور يوم الثلاثاء",
    "Ya canza kalmar sirrinsa ranar Litinin.",
    "Bísí gbàgbé ọ̀rọ̀ aṣínà rẹ̀ ní àná.",
    "የይለፍ ቃሉን ትናንት ቀይሯል።",
    "Awa soppi na mot de passe bi démb.",
]


def plain(marked):
    return marked.replace("«", "").replace("»", "")


@pytest.mark.parametrize("marked", CREDENTIALS)
def test_a_credential_is_covered_whole(found, marked):
    values = [part.split("»")[0] for part in marked.split("«")[1:]]
    assert found(plain(marked), "secret") == values


@pytest.mark.parametrize("marked", CREDENTIALS)
def test_masked_text_scans_clean(found, masked, marked):
    assert found(masked(plain(marked)), "secret", "identifier") == []


@pytest.mark.parametrize("text", REMARKS)
def test_talk_about_credentials_is_not_one(found, text):
    assert found(text, "secret", "identifier") == []


def test_a_value_is_masked_again_where_nothing_announces_it(masked):
    assert masked("My PIN is 4821. Yes, really. 4821!") == "My PIN is [pin]. Yes, really. [pin]!"


@pytest.mark.parametrize("sentence", ["My password is {} for now", "db password: {}", "PASSWORD={}"])
def test_a_generated_password_of_any_length_is_masked_whole(masked, sentence):
    chance = random.Random(0)
    for length in [*range(6, 60), 200, 400, 1000]:
        middle = "".join(chance.choices(string.ascii_letters + string.digits + "!@#$^*_+-=/?", k=length))
        assert masked(sentence.format(f"k{middle}7")) == sentence.format("[password]")
