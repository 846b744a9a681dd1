# One person's memories, questions that each answers, and questions that none does. Model-written.
related:
  Prefers aisle seats:
  - seat
  - Where should she sit on the plane?
  - Quelle place dans l'avion ?
  - flight preferences
  - I'm booking a flight to Tokyo next week, can you help me pick one?
  Is vegetarian:
  - What should I cook for her?
  - diet
  - ¿Qué puede comer?
  - food
  - Can you suggest a good restaurant near the office for Thursday evening?
  Has a dog called Biscuit:
  - pets
  - Does she have any animals?
  - هل لديها حيوان أليف؟
  - Biscuit
  - We're going away for two weeks in August and I need to find a kennel or a sitter.
  Works as a nurse at the city hospital:
  - job
  - What does the user do for a living?
  - Quel est son métier ?
  - employer
  - Help me write a cover letter that mentions my current position.
  J'habite à Lyon depuis mars:
  - Where does the user live?
  - home city
  - أين يسكن؟
  - address
  - What are some nice day trips that I could take by train from where I live?
  My daughter turns six in October:
  - children
  - When is the child's birthday?
  - family
  - ¿Tiene hijos?
  - I need ideas for a present for a little girl, nothing too noisy.
  Is on the Pro plan, billed yearly:
  - subscription
  - How often are we charging them?
  - billing
  - Quel abonnement ?
  - Why was I charged so much on my last invoice, and can I cancel?
  Always use pnpm in this repo:
  - package manager
  - How do I install dependencies?
  - coding conventions
  - npm
  - Add lodash to the project and update the lock file, please.
  Plays the cello on weekends:
  - hobbies
  - Which instrument?
  - music
  - Was macht sie am Wochenende?
  - Find me an amateur orchestra or a string quartet that I could join.
  أفضل التواصل عبر البريد الإلكتروني:
  - How should we contact them?
  - email
  - كيف نتواصل معه؟
  - communication preferences
  - Send the customer an update about the delay using their preferred channel.
  Drives a 2019 Toyota Corolla:
  - car
  - What vehicle does he own?
  - Quelle voiture ?
  - transport
  - How often should I change the oil and rotate the tyres?
  Order ZX-4471 arrived with a cracked screen:
  - ZX-4471
  - Any complaints about deliveries?
  - damaged item
  - problème de commande
  - I would like a refund for the broken phone that you shipped me.
unrelated:
- What is the capital of Mongolia?
- How do black holes form?
- Who won the 1998 World Cup?
- quantum chromodynamics
- What is the boiling point of mercury?
- photosynthesis
- When did the Roman Empire fall?
- How deep is the Mariana Trench?
- volcano
- Explain the Riemann hypothesis
- Who painted the Sistine Chapel?
- What is the inflation rate in Argentina?
- Quelle est la hauteur du mont Everest ?
- Qui a écrit Les Misérables ?
- tectonique des plaques
- ¿Cuántas lunas tiene Júpiter?
- ¿Cómo se fabrica el acero?
- ما هي أطول سلسلة جبال في العالم؟
- متى انتهت الحرب العالمية الثانية؟
- Wie funktioniert ein Kernreaktor?
- What is her shoe size?
- Which political party does he support?
- favourite colour
- mortgage interest rates
- Can you explain how vaccines train the immune system, in simple words?
- Write me a short poem about the autumn rain on a tin roof.
- I am trying to solve a quadratic equation and keep getting the wrong sign.
- Summarise the causes of the French Revolution in three paragraphs.
- What is the difference between an alligator and a crocodile?
- Peux-tu m'expliquer pourquoi le ciel est bleu pendant la journée ?
