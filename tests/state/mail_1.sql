-- A session of the user anna, and its cancellation of request 1, in format 1. The time of sending
-- is moved far ahead, so that the message is neither too early for a call nor pruned.
-- Session: 1.2025-11-25.fa59ffdfeabcbf1dcec3dc70943817c2.WkxV1XF9ZnCCPggC0JVlSQ9dvCDES8v8ARQzDKsiU0U
INSERT INTO routegate_keys VALUES ('session', 'e92d093a99a7e5cf16adcf07b0fc4b2d64f189133a048d55971cc651dfa09ffb');
INSERT INTO routegate_keys VALUES ('encrypt', 'bad3aecd74c4d23b7e3133ce0fe71603cc139fd3dc6d8360fb277a61c8951fd8');
INSERT INTO routegate_meta VALUES ('mail:1:b7a3ec55fdabfc086ec3e57addf3b2d857a84fb86de4101d6cb71bed19d87e55', '00099798764637164125:1:988fc6f3:OrXE6lgalpRbvboOexY070azZes8sXsIxs3qe4SVGh4=');
