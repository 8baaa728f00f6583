"""The `kde-shift` engine (Pozi and Omar): shifted kernel densities and paired regressions."""
