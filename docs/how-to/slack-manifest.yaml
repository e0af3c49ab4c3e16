# The Slack app for approvals. See approve-in-slack.md.
display_information:
  name: Onceward
  description: Approve or reject what AI agents propose.
features:
  bot_user:
    display_name: Onceward
oauth_config:
  scopes:
    bot: [chat:write]
settings:
  interactivity:
    is_enabled: true
    # For signed requests, give your own address here, and switch Socket Mode off below.
    # request_url: https://onceward.example.com/v1/slack/slack
  socket_mode_enabled: true
  org_deploy_enabled: false
  token_rotation_enabled: false
