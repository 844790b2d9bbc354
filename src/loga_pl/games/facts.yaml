# facts.py explains the fields.
"905": {revision: 1}
acorncourt: {score_global: 13}
advent: {score_global: 17}
adventureland: {score_global: 6}
afflicted: {score_global: 26, score_factor: -1, revision: 1}
anchor: {score_global: 15}
awaken: {score_global: 15}
balances: {score_global: 13}
ballyhoo: {score_global: 1, revision: 1}
curses: {score_global: 7}
cutthroat: {score_global: 116}
deephome: {score_global: 17}
detective: {score_global: 14, as_published: true}
dragon: {score_global: 13}
enchanter: {score_global: 1}
enter: {score_global: 18}
gold: {score_global: 17}
hhgg: {score_global: 1}
hollywood: {score_global: 1, cheats: tten}
huntdark: {revision: 1}
infidel: {score_global: 1}
inhumane: {score_global: 8, as_published: true}
jewel: {score_global: 13}
karn: {score_global: 6}
library: {score_global: 9}
loose: {score_global: 13}
lostpig: {score_global: 19}
ludicorp: {score_global: 13, as_published: true}
lurking: {score_global: 1}
moonlit: {revision: 1}
murdac: {score_reply: 'scored (-?\d+) point', cheats: allhints allpuzzle hints, revision: 1}
night: {score_global: 8, cheats: allhints allpuzzle hints review}
omniquest: {score_global: 15}
partyfoul: {revision: 1}
pentari: {score_global: 13, as_published: true}
planetfall: {score_global: 1}
plundered: {score_global: 1}
reverb: {score_global: 19}
seastalker: {score_global: 1}
sherlock: {score_global: 154}
snacktime: {score_global: 27}
sorcerer: {score_global: 1}
spellbrkr: {score_global: 1}
spirit: {score_global: 13}
temple: {score_global: 6}
theatre: {score_global: 6}
trinity: {score_global: 154}
tryst205: {score_global: 13}
weapon: {revision: 1}
wishbringer: {score_global: 136}
yomomma: {score_global: 27}
zenon: {score_global: 14}
zork1: {score_global: 1, as_published: true}
zork2: {score_global: 1}
zork3: {score_global: 1, as_published: true}
ztuu: {score_global: 6, revision: 1}
