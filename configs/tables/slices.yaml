# The five methods on 3DSIC slices. No paper gives figures for these.
config: slices
