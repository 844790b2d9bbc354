# The profile of tidemill.z5. The numbers are in the gameinfo.dbg that `inform6 -k` writes.
max_score: 50
score_global: 18 # score
end_global: 24 # deadflag
player_object: 21 # selfobj
ignored_attributes: [25] # workflag, the library's scratch mark
training_steps: 24000
templates:
  - take OBJ
  - drop OBJ
  - turn OBJ
  - push OBJ
  - pull OBJ
  - open OBJ
  - close OBJ
